package io.millrace.broker.sim;

import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.routing.PartitionCursor;
import io.millrace.broker.routing.Reads;
import io.millrace.v1.Cursor;
import io.millrace.v1.ErrorReason;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Reads a partition in order from a saved position, through any broker, and from followers in its rack. */
final class PositionedReader implements Client {
    private static final Set<ErrorReason> PASSING = EnumSet.of(
            ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE,
            ErrorReason.ERROR_REASON_CONTROLLER_UNAVAILABLE,
            ErrorReason.ERROR_REASON_LOG_DAMAGED,
            ErrorReason.ERROR_REASON_STORE_UNAVAILABLE,
            ErrorReason.ERROR_REASON_STORAGE_FAILED);

    private final SimulatedCluster cluster;
    private final World world;
    private final PartitionHistory partition;
    private final String name;
    private final Cursor.Builder saved;
    private RunningBroker broker;
    private PartitionCursor cursor;
    private boolean reading;
    private String lastProblem = "none";

    PositionedReader(SimulatedCluster cluster, PartitionHistory partition, String name) {
        this.cluster = cluster;
        this.partition = partition;
        this.name = name;
        world = cluster.world;
        saved = Cursor.newBuilder().setPartition(partition.index);
    }

    /** Goes back to an earlier record, unless a read is under way. */
    void rewind() {
        if (!reading) {
            long offset = world.oneIn(2) ? 0 : world.delay(saved.getOffset());
            PartitionHistory.Committed before = offset == 0 ? null : partition.at(offset - 1);
            saved.setOffset(offset).clearLeaderEpoch();
            if (before != null) {
                saved.setLeaderEpoch(before.writtenInEpoch());
            }
            cursor = null;
        }
    }

    @Override
    public void act() {
        if (broker == null || !broker.process.isAlive() || (!reading && (cursor == null || world.oneIn(4)))) {
            broker = world.anyOf(cluster.brokers).running();
            cursor = null;
            reading = false;
        }
        if (broker == null || reading) {
            return;
        }
        reading = true;
        int maxBytes = (int) world.spread(100, 20_000);
        broker.door.execute(() -> {
            var _ = broker.core
                    .freshness()
                    .attempt(() -> open().read(maxBytes).thenApply(PositionedReader::copyOf))
                    .whenComplete((chunk, failure) -> world.after(0, () -> {
                        if (failure == null) {
                            take(chunk);
                        } else {
                            refused(world.refusalIn(failure));
                        }
                    }));
        });
    }

    /** Also reads on, so that a cluster must end by giving this reader everything. */
    @Override
    public Optional<String> unfinished() {
        if (saved.getOffset() >= partition.committedEnd()) {
            return Optional.empty();
        }
        act();
        return Optional.of(name + " is stuck at offset " + saved.getOffset() + " of " + partition.describe()
                + "; its last problem: " + lastProblem);
    }

    /** A chunk's bytes last only until the thread's next read. */
    private static PartitionCursor.Chunk copyOf(PartitionCursor.Chunk chunk) {
        ByteBuffer bytes = ByteBuffer.allocate(chunk.batches().remaining()).put(chunk.batches());
        return new PartitionCursor.Chunk(
                bytes.flip(),
                chunk.highWatermark(),
                chunk.lastStableOffset(),
                chunk.logStartOffset(),
                chunk.aborted(),
                chunk.forwarded());
    }

    private PartitionCursor open() {
        if (cursor == null) {
            Reads reads = broker.core.reads();
            String rack = world.oneIn(2)
                    ? ""
                    : cluster.broker(broker.process.host).options.rack();
            cursor = reads.open(reads.topic(partition.topicName, partition.topicId), List.of(saved.build()), rack)
                    .getFirst();
        }
        return cursor;
    }

    private void take(PartitionCursor.Chunk chunk) {
        reading = false;
        partition.shown(chunk.batches(), partition.record().getLeaderEpoch(), name);
        for (RecordBatch batch : Batches.in(chunk.batches())) {
            if (batch.baseOffset() > saved.getOffset()
                    || batch.nextOffset() <= saved.getOffset()
                    || batch.nextOffset() > chunk.highWatermark()) {
                throw partition.violation("gave " + name + ", at offset " + saved.getOffset() + ", a batch from "
                        + batch.baseOffset() + " to " + batch.nextOffset() + " with high watermark "
                        + chunk.highWatermark());
            }
            saved.setOffset(batch.nextOffset()).setLeaderEpoch(batch.leaderEpoch());
        }
        if (chunk.batches().hasRemaining() && cursor != null) {
            cursor.advanceTo(saved.getOffset(), saved.getLeaderEpoch());
            if (saved.getOffset() < chunk.highWatermark()) {
                act();
            }
        }
    }

    private void refused(MillraceException why) {
        world.trace.event(world.nowMs(), () -> name + " at " + saved.getOffset() + ": " + why.getMessage());
        reading = false;
        cursor = null;
        lastProblem = why.getMessage();
        if (why.reason() == ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE
                && saved.getOffset() < partition.removedBelow()) {
            saved.setOffset(partition.removedBelow()).clearLeaderEpoch();
        } else if (!PASSING.contains(why.reason())) {
            throw partition.violation("refused the committed position " + Trace.show(saved.build()) + " of " + name
                    + " on " + broker.process.name + ": " + why.getMessage());
        }
    }
}
