package io.millrace.broker.coordination;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.v1.ErrorReason;

/** The ways in which a call about a transaction or a named producer is refused. */
public final class TransactionErrors {
    private static final String NAME = "name";
    private static final String OUTCOME = "outcome";
    private static final String OVER = "epoch_over";

    private TransactionErrors() {}

    public static MillraceException closed(String name) {
        return of(
                ErrorReason.ERROR_REASON_TRANSACTION_CLOSED,
                name,
                "this transaction of %s takes no more writes, as it has timed out or been ended; abort it and go on"
                        + " with the next");
    }

    /** As {@link #closed}, where the name has gone on to a later epoch. */
    public static MillraceException over(String name) {
        return closed(name).with(OVER, true);
    }

    public static boolean isOver(MillraceException failure) {
        return failure.metadata().containsKey(OVER);
    }

    public static MillraceException aborted(String name) {
        return of(
                ErrorReason.ERROR_REASON_TRANSACTION_ABORTED,
                name,
                "this transaction of %s was aborted: it timed out, somebody ended it, or a Produce in it was not written"
                        + " in full; abort it, and do the work again in the next");
    }

    public static MillraceException committed(String name) {
        return of(
                ErrorReason.ERROR_REASON_TRANSACTION_COMMITTED,
                name,
                "this transaction of %s is committed, and cannot be aborted; repeat the commit to get the next");
    }

    public static MillraceException fenced(String name) {
        return of(
                ErrorReason.ERROR_REASON_PRODUCER_FENCED,
                name,
                "another instance has taken the name %s; stop this one");
    }

    public static MillraceException notFound(String name) {
        return of(
                ErrorReason.ERROR_REASON_PRODUCER_NOT_FOUND,
                name,
                "the name %s has not been used in the last 7 days; check it, or start anew");
    }

    public static MillraceException forgotten(String name) {
        return of(
                ErrorReason.ERROR_REASON_OUTCOME_FORGOTTEN,
                name,
                "this transaction or call of %s is too old for its outcome to be known; look for its records");
    }

    public static MillraceException sequencePassed(String name, long sequence, long last) {
        return of(
                        ErrorReason.ERROR_REASON_SEQUENCE_PASSED,
                        name,
                        "producer %s has made call " + last + ", so call " + sequence
                                + " is not carried out; go on above " + last)
                .with("last_sequence", last);
    }

    public static MillraceException sequenceReused(String name, long last) {
        return of(
                        ErrorReason.ERROR_REASON_SEQUENCE_REUSED,
                        name,
                        "producer %s has made call " + last
                                + " with other records; repeat those, or give these a higher sequence")
                .with("last_sequence", last);
    }

    public static MillraceException limit(String message, long limit) {
        return new MillraceException(ErrorReason.ERROR_REASON_PRODUCER_LIMIT, message).with("limit", limit);
    }

    /** Adds the certainty that the transaction has not been committed, and will not be. */
    public static MillraceException neverCommitted(MillraceException failure) {
        return failure.with(OUTCOME, "aborted");
    }

    /** Says of a failed commit that it may have been carried out, unless the coordinator has said otherwise. */
    public static MillraceException withOutcome(MillraceException failure) {
        return failure.metadata().containsKey(OUTCOME) ? failure : failure.with(OUTCOME, "unknown");
    }

    /** Whether a coordinator has said that this instance cannot go on. A partition knows only that an epoch is over. */
    public static boolean isFinal(MillraceException failure) {
        return switch (failure.reason()) {
            case ERROR_REASON_PRODUCER_FENCED -> failure.metadata().containsKey(NAME);
            case ERROR_REASON_PRODUCER_NOT_FOUND, ERROR_REASON_OUTCOME_FORGOTTEN, ERROR_REASON_TRANSACTION_COMMITTED ->
                true;
            default -> false;
        };
    }

    private static MillraceException of(ErrorReason reason, String name, String sentence) {
        return new MillraceException(reason, sentence.replace("%s", Text.quote(name))).with(NAME, name);
    }
}
