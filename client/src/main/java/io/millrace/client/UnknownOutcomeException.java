package io.millrace.client;

import io.millrace.api.MillraceException;

/** Says that a transaction may be committed or not. Its work must be neither done again nor taken as done. */
public final class UnknownOutcomeException extends MillraceException {
    private static final long serialVersionUID = 1;

    private final boolean resolvable;

    UnknownOutcomeException(MillraceException cause, boolean resolvable) {
        super(
                Failures.prefixed("the transaction may or may not be committed: ", cause)
                        .toError(),
                cause.getCause());
        this.resolvable = resolvable;
    }

    /** Returns whether committing again can tell the outcome. If not, the producer can only be closed. */
    public boolean isResolvable() {
        return resolvable;
    }
}
