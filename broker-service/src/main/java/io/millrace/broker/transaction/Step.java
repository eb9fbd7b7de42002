package io.millrace.broker.transaction;

import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.TransactionRecord;

/** What a rule has come to: an answer, or something that its coordinator must do before it asks again. */
sealed interface Step {
    Step DONE = new Answer(TransactionAnswer.getDefaultInstance());

    record Answer(TransactionAnswer answer) implements Step {}

    /** The last transaction's markers have yet to be written. */
    record AwaitMarkers() implements Step {}

    record FetchId() implements Step {}

    /** The partitions have yet to confirm what is reserved in them. */
    record CollectVotes(TransactionRecord record) implements Step {}

    static Step of(TransactionAnswer.Builder answer) {
        return new Answer(answer.build());
    }
}
