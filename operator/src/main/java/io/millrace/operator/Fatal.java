package io.millrace.operator;

import io.millrace.api.Text;

/** Ends the process at once. It writes to standard error itself, since logging may not be up yet. */
public final class Fatal {
    private Fatal() {}

    /** For a cause that whoever installed the operator can mend: one line. */
    public static void refuse(String problem) {
        System.err.println("millrace-operator: " + Text.escape(problem));
        Runtime.getRuntime().halt(1);
    }

    /** For a bug. */
    public static void crash(Throwable cause) {
        try {
            System.err.println("millrace-operator: stopping because of an internal error");
            cause.printStackTrace(System.err);
        } finally {
            Runtime.getRuntime().halt(70);
        }
    }
}
