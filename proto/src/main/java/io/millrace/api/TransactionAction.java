package io.millrace.api;

import java.util.Locale;

/** What the writer of a transaction does about a failure. */
public enum TransactionAction {
    /** Make the same call again. */
    RETRY,
    /** Abort, and do the work again in the next transaction. */
    ABORT,
    /** Stop: this instance cannot go on. */
    GIVE_UP;

    private static final String KEY = "action";

    /** Returns what a failure says to do; {@code unsaid} if it never reached a broker. */
    public static TransactionAction of(MillraceException failure, TransactionAction unsaid) {
        for (TransactionAction action : values()) {
            if (action.spelling().equals(failure.metadata().get(KEY))) {
                return action;
            }
        }
        return unsaid;
    }

    /** Returns the failure with this advice. */
    public MillraceException addTo(MillraceException failure) {
        return failure.with(KEY, spelling());
    }

    private String spelling() {
        return name().toLowerCase(Locale.ROOT);
    }
}
