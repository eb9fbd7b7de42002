package io.millrace.broker.routing;

import io.millrace.api.MillraceException;
import io.millrace.broker.group.LogEnds;
import io.millrace.broker.group.TopicPartition;
import io.millrace.internal.v1.Fate;
import io.millrace.internal.v1.Participants;
import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.TransactionCall;
import io.millrace.v1.Isolation;
import io.millrace.v1.PartitionOffsets;
import io.millrace.v1.Transaction;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** Asks partitions' leaders on behalf of this broker's coordinators. */
record RoutedLogEnds(Errands errands, Freshness freshness, TransactionCalls transactions) implements LogEnds {
    @Override
    public CompletableFuture<PartitionOffsets> of(TopicPartition partition, OptionalLong timestampMs, long patienceMs) {
        return errands.offsets(
                new PartitionId(partition.topicId(), partition.index()),
                timestampMs,
                Isolation.ISOLATION_READ_COMMITTED,
                patienceMs);
    }

    @Override
    public CompletableFuture<Void> catchUp() {
        return freshness.catchUp();
    }

    @Override
    public boolean mayBeStale(MillraceException failure) {
        return Freshness.mayBeStale(failure);
    }

    @Override
    public CompletableFuture<Fate> fateOf(Transaction transaction, String group) {
        return transactions
                .ask(TransactionCall.newBuilder()
                        .setTransaction(transaction)
                        .setInquire(Participants.newBuilder().addGroups(group)))
                .thenApply(TransactionAnswer::getFate);
    }
}
