package io.millrace.broker.server;

import io.millrace.api.Text;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;

/**
 * Ends the process at once. It writes to standard error itself, since logging may not be up yet, and it skips the
 * orderly stop, which would flush state that can no longer be trusted.
 */
final class Fatal {
    private Fatal() {}

    /** For a cause that the operator can mend: one line. */
    static void refuse(Exception cause) {
        String problem = switch (cause) {
            case AccessDeniedException e -> "no permission for " + e.getFile();
            case FileAlreadyExistsException e -> e.getFile() + " is in the way, and is not a directory";
            case NoSuchFileException e -> e.getFile() + " is missing";
            default -> String.valueOf(cause.getMessage());
        };
        System.err.println("millrace: " + Text.escape(problem));
        Runtime.getRuntime().halt(1);
    }

    /** For a bug. */
    static void crash(Throwable cause) {
        try {
            System.err.println("millrace: stopping because of an internal error");
            cause.printStackTrace(System.err);
        } finally {
            Runtime.getRuntime().halt(70);
        }
    }
}
