package io.millrace.client;

import io.millrace.api.MillraceException;

/** Why a record was not acknowledged, and whether it may be in the log all the same. */
public final class DeliveryException extends MillraceException {
    private static final long serialVersionUID = 1;

    /** What is known about a record that failed. */
    public enum Outcome {
        /** It is not in the log and never will be. Sending it again cannot duplicate it. */
        NOT_WRITTEN,
        /** It may be in the log, at most once and in order. Sending it again may duplicate it. */
        UNKNOWN
    }

    private final Outcome outcome;

    DeliveryException(Outcome outcome, MillraceException failure) {
        super(failure.toError(), failure.getCause());
        this.outcome = outcome;
    }

    /** Returns whether the record may be in the log. */
    public Outcome outcome() {
        return outcome;
    }
}
