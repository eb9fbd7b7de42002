package io.millrace.client;

import io.millrace.api.MillraceException;
import io.millrace.api.TransactionAction;

/** Says that a transaction is not committed, and what to do next. A commit in doubt is never reported as this. */
public final class TransactionException extends MillraceException {
    private static final long serialVersionUID = 1;

    private final TransactionAction action;

    TransactionException(MillraceException cause, TransactionAction action) {
        super(action.addTo(cause).toError(), cause.getCause());
        this.action = action;
    }

    /** Returns whether to make the same call again, to abort and do the work again, or to close the producer. */
    public TransactionAction action() {
        return action;
    }
}
