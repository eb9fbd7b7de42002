package io.millrace.broker.routing;

import io.millrace.api.MillraceException;
import io.millrace.broker.group.LogEnds;
import io.millrace.broker.group.TopicPartition;
import io.millrace.v1.PartitionOffsets;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** Asks partitions' leaders on behalf of this broker's coordinators. */
record RoutedLogEnds(Errands errands, Freshness freshness) implements LogEnds {
    @Override
    public CompletableFuture<PartitionOffsets> of(TopicPartition partition, OptionalLong timestampMs, long patienceMs) {
        return errands.offsets(new PartitionId(partition.topicId(), partition.index()), timestampMs, patienceMs);
    }

    @Override
    public CompletableFuture<Void> catchUp() {
        return freshness.catchUp();
    }

    @Override
    public boolean mayBeStale(MillraceException failure) {
        return Freshness.mayBeStale(failure);
    }
}
