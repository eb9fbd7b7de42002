package io.millrace.client;

import io.millrace.api.MillraceException;

/** Says that a {@link GroupConsumer}'s commit was not confirmed, and what became of it. */
public final class CommitException extends MillraceException {
    private static final long serialVersionUID = 1;

    /** What is known of the offset. */
    public enum Outcome {
        /** The group does not hold it, and will not. */
        NOT_STORED,
        /** It was sent, and neither confirmed nor ruled out. It may yet be stored, but never over another member's. */
        UNKNOWN
    }

    private final Outcome outcome;

    CommitException(MillraceException cause, Outcome outcome) {
        super(cause.toError(), cause.getCause());
        this.outcome = outcome;
    }

    /** Returns whether the offset may have been stored. */
    public Outcome outcome() {
        return outcome;
    }
}
