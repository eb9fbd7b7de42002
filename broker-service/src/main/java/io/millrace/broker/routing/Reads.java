package io.millrace.broker.routing;

import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.TimeSearchResult;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.Replicas;
import io.millrace.v1.Cursor;
import io.millrace.v1.PartitionOffsets;
import java.io.IOException;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;

/** Starts reads, and keeps those at the end of a log from waiting behind those that need the disk. */
public final class Reads {
    private final Replicas replicas;
    private final Clock clock;
    private final Executor hotWorkers;
    private final Executor coldWorkers;

    public Reads(Replicas replicas, Clock clock, Executor hotWorkers, Executor coldWorkers) {
        this.replicas = replicas;
        this.clock = clock;
        this.hotWorkers = hotWorkers;
        this.coldWorkers = coldWorkers;
    }

    /** Returns the topic to read; {@code expectedId} may be empty. */
    public LocalTopic topic(String name, String expectedId) {
        return replicas.state().topic(name, expectedId);
    }

    /** Returns a cursor for each start, or throws why one of them cannot be read. */
    public List<PartitionCursor> open(LocalTopic topic, List<Cursor> starts) {
        checkPartitions(
                topic, "cursors", starts.stream().map(Cursor::getPartition).toList());
        return starts.stream().map(start -> new PartitionCursor(topic, start)).toList();
    }

    /** Returns where the cursor's next read should run. */
    public Executor workerFor(PartitionCursor cursor) {
        return cursor.isHot(clock.wallMs()) ? hotWorkers : coldWorkers;
    }

    /** Gives the offsets of some partitions, or of all if none is named, and finds a time in each if one is given. */
    public CompletableFuture<List<PartitionOffsets>> offsets(
            LocalTopic topic, List<Integer> partitions, OptionalLong timestampMs) {
        checkPartitions(topic, "partitions", partitions);
        if (timestampMs.orElse(0) < 0) {
            throw MillraceException.invalidField(
                    "timestamp_ms", "is " + timestampMs.getAsLong() + "; it must not be negative");
        }
        List<Integer> wanted = partitions.isEmpty()
                ? IntStream.range(0, topic.slots().size()).boxed().toList()
                : partitions;
        return CompletableFuture.supplyAsync(
                () -> wanted.stream()
                        .map(partition -> offsets(topic, partition, timestampMs))
                        .toList(),
                timestampMs.isPresent() ? coldWorkers : Runnable::run);
    }

    private static PartitionOffsets offsets(LocalTopic topic, int partition, OptionalLong timestampMs) {
        Replica replica = topic.replica(partition);
        PartitionOffsets.Builder offsets = PartitionOffsets.newBuilder()
                .setPartition(partition)
                .setEarliest(replica.log().startOffset())
                .setLatest(replica.highWatermark().offset());
        if (timestampMs.isPresent()) {
            ReadErrors errors = new ReadErrors(topic.image().name(), partition);
            try {
                switch (replica.log().findByTime(timestampMs.getAsLong(), offsets.getLatest())) {
                    case TimeSearchResult.Found(long offset, long found) ->
                        offsets.setOffsetAtTime(offset).setTimestampMs(found);
                    case TimeSearchResult.None() -> offsets.setOffsetAtTime(offsets.getLatest());
                    case TimeSearchResult.Damaged(Damage damage) -> throw errors.damaged(damage);
                }
            } catch (IOException e) {
                throw errors.unreadable(replica, e);
            }
        }
        return offsets.build();
    }

    private static void checkPartitions(LocalTopic topic, String field, List<Integer> partitions) {
        BitSet seen = new BitSet();
        for (int partition : partitions) {
            topic.slot(partition);
            if (seen.get(partition)) {
                throw MillraceException.invalidField(field, "names partition " + partition + " twice");
            }
            seen.set(partition);
        }
    }
}
