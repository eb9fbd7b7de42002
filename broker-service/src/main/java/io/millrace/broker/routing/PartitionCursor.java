package io.millrace.broker.routing;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.replication.Replica;
import io.millrace.v1.Cursor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.OptionalInt;

/** One reader's place in one partition. One thread at a time may use it. */
public final class PartitionCursor {
    // Stays in the processor's cache, where a fresh array for each read would have to be zeroed and fetched.
    private static final ThreadLocal<byte[]> SCRATCH = ThreadLocal.withInitial(() -> new byte[1 << 20]);

    private final Replica replica;
    private final ReadErrors errors;
    private long offset;
    private OptionalInt leaderEpoch;

    /**
     * Whole batches that lie below the high watermark, or none.
     *
     * @param batches array-backed; the first may begin before the cursor
     */
    public record Chunk(ByteBuffer batches, long highWatermark, long logStartOffset) {}

    /** Throws if the reader cannot start at {@code start}. */
    PartitionCursor(LocalTopic topic, Cursor start) {
        replica = topic.replica(start.getPartition());
        errors = new ReadErrors(topic.image().name(), start.getPartition());
        offset = start.getOffset();
        leaderEpoch = start.hasLeaderEpoch() ? OptionalInt.of(start.getLeaderEpoch()) : OptionalInt.empty();
        if (start.hasLeaderEpoch() && offset >= replica.log().startOffset()) {
            checkHistory(
                    start.getLeaderEpoch(),
                    topic.image().partitions().get(partition()).getLeaderEpoch());
        }
        if (offset < replica.log().startOffset()
                || offset > replica.highWatermark().offset()) {
            throw errors.outOfRange(offset, replica);
        }
    }

    private void checkHistory(int seenEpoch, int currentEpoch) {
        if (seenEpoch < 0 || seenEpoch > currentEpoch) {
            throw MillraceException.invalidField(
                    "leader_epoch",
                    "is " + seenEpoch + ", but the partition has had epochs 0 to " + currentEpoch
                            + "; send the one that came with the offset");
        }
        if (seenEpoch < currentEpoch) {
            // The end is taken first: the current epoch may write its first record at any moment.
            long logEnd = replica.log().endOffset();
            long epochEnd = replica.log().epochs().endOf(seenEpoch).orElse(logEnd);
            // The history forgets epochs that lie wholly below the start, where there is nothing to disagree about.
            if (offset > Math.max(epochEnd, replica.log().startOffset())) {
                throw errors.diverged(offset, Math.max(epochEnd, replica.log().startOffset()));
            }
        }
    }

    public int partition() {
        return errors.partition();
    }

    /** The next offset to read. */
    public long offset() {
        return offset;
    }

    /** The epoch of the record before the offset, if it is known. */
    public OptionalInt leaderEpoch() {
        return leaderEpoch;
    }

    /**
     * Arranges for {@code watcher} to run once when there is something to read, and returns true; or returns false
     * if there is already. The watcher must be quick.
     */
    public boolean watch(Runnable watcher) {
        return replica.highWatermark().watch(offset, watcher);
    }

    /** Cancels {@link #watch}. Any thread may call it. */
    public void unwatch(Runnable watcher) {
        replica.highWatermark().unwatch(watcher);
    }

    boolean isHot(long nowMs) {
        return offset >= replica.highWatermark().offset() || replica.log().isHot(offset, nowMs);
    }

    /**
     * Reads at the cursor without moving it. Blocks, so call it on {@link Reads#workerFor}. The chunk is valid until
     * this thread's next read.
     */
    public Chunk read(int maxBytes) {
        replica.highWatermark().requireOpen();
        // The start is taken first, so that it is never above the watermark that goes with it.
        long start = replica.log().startOffset();
        long highWatermark = replica.highWatermark().offset();
        if (offset >= highWatermark) {
            return new Chunk(ByteBuffer.allocate(0), highWatermark, start);
        }
        try {
            return switch (replica.log().read(offset, highWatermark, maxBytes, SCRATCH.get())) {
                case ReadResult.Data(ByteBuffer batches, long _) -> {
                    replica.traffic().fetchedBytes().add(batches.remaining());
                    yield new Chunk(batches, highWatermark, start);
                }
                case ReadResult.Expired() -> throw errors.outOfRange(offset, replica);
                case ReadResult.Damaged(Damage damage) -> throw errors.damaged(damage);
            };
        } catch (IOException e) {
            throw errors.unreadable(replica, e);
        }
    }

    /** Moves past records that were delivered, the last of them in a batch of {@code epoch}. */
    public void advanceTo(long nextOffset, int epoch) {
        offset = nextOffset;
        leaderEpoch = OptionalInt.of(epoch);
    }
}
