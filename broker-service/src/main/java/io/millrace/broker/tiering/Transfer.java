package io.millrace.broker.tiering;

import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.log.SegmentSpan;
import io.millrace.broker.log.StableRead;
import io.millrace.internal.v1.Block;
import io.millrace.internal.v1.Manifest;
import io.millrace.v1.AbortedTransaction;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One upload of a range of a local log: first its batches, and then the manifest that makes them count. Both steps
 * block. The batches are read as a consumer's are, so damage is never uploaded.
 */
final class Transfer {
    private static final int MAX_PRODUCERS = 1_000;

    private final Tier tier;
    private final TierPolicy policy;
    private final LogReader log;
    private final UploadId id;
    private final long lastAppendMs;
    private final Manifest.Builder manifest;
    private byte[] scratch = new byte[0];
    private List<Listing.Leftover> leftovers = List.of();
    private long offset;
    private int lastEpoch;
    private volatile boolean cancelled;

    /** Plans the upload of a segment from {@code from} on. Call it on the log's loop. */
    Transfer(Tier tier, TierHost host, EpochHistory history, long from, SegmentSpan segment) {
        this.tier = tier;
        policy = host.policy();
        log = host.log().reader();
        long to = segment.nextOffset();
        id = new UploadId(policy.folder(), from, to, policy.leaderEpoch(), tier.newNonce());
        lastAppendMs = segment.lastAppendMs();
        offset = from;
        manifest = Manifest.newBuilder()
                .setClusterId(policy.topic().getClusterId())
                .setTopicId(policy.topic().getTopicId())
                .setPartition(policy.partition())
                .setBaseOffset(from)
                .addAllEpochs(history.starts().stream()
                        .filter(start -> start.getOffset() < to)
                        .toList())
                .addAllProducers(host.log().producersBelow(to, MAX_PRODUCERS))
                .setLogStartOffset(log.earliestOffset())
                .setLastStableOffset(host.stableOffset());
    }

    long baseOffset() {
        return id.baseOffset();
    }

    /** Makes {@link #putBatches} give up. Any thread may call it. */
    void cancel() {
        cancelled = true;
    }

    void putBatches() throws IOException {
        ObjectStore store = tier.store();
        requireWanted();
        tier.descriptors().ensureStored(policy);
        // Some stores list unfinished multipart uploads only by their whole key, which this keeps for a sweep.
        store.put(id.intentKey(), ByteBuffer.allocate(0));
        try {
            scratch = new byte[tier.blockBytes()];
            store.put(id.key(), this::nextBlock);
            requireWanted();
        } catch (IOException e) {
            discard(e);
            throw e;
        } finally {
            scratch = new byte[0];
        }
        try {
            store.delete(id.intentKey());
        } catch (IOException _) {
            // The batches are stored all the same.
            leftovers = List.of(new Listing.Leftover(id, List.of(id.intentKey()), null));
        }
    }

    /** What {@link #putBatches} has left to a sweep. */
    List<Listing.Leftover> leftovers() {
        return leftovers;
    }

    /** May be repeated after a failure. */
    Upload putManifest() throws IOException {
        List<Block> blocks = manifest.getBlocksList();
        Upload upload = new Upload(
                id,
                lastEpoch,
                blocks.stream().mapToLong(Block::getSizeBytes).sum(),
                blocks.stream().mapToLong(Block::getMaxTimestampMs).reduce(RecordBatch.NO_TIMESTAMP, Math::max),
                lastAppendMs);
        upload.writeManifest(tier.store(), manifest.build());
        tier.counters().uploadedBytes().add(upload.sizeBytes());
        return upload;
    }

    private @Nullable ByteBuffer nextBlock() throws IOException {
        if (offset >= id.nextOffset()) {
            return null;
        }
        StableRead read;
        try {
            read = log.readStable(offset, id.nextOffset(), tier.blockBytes(), scratch);
        } catch (RuntimeException e) {
            // A truncation under the read breaks its invariants, and cancels the upload first.
            requireWanted();
            throw e;
        }
        requireWanted();
        return switch (read.result()) {
            case ReadResult.Data(ByteBuffer batches, long nextOffset) -> index(batches, nextOffset, read.aborted());
            case ReadResult.Expired() -> throw new IOException("offset " + offset + " has expired meanwhile");
            case ReadResult.Damaged(Damage damage) ->
                throw new IOException("offset " + damage.offset() + " is damaged on the volume: " + damage.cause());
        };
    }

    private ByteBuffer index(ByteBuffer batches, long nextOffset, List<AbortedTransaction> aborted) {
        long maxTimestampMs = RecordBatch.NO_TIMESTAMP;
        for (RecordBatch batch : Batches.in(batches)) {
            maxTimestampMs = Math.max(maxTimestampMs, batch.maxTimestamp());
            lastEpoch = batch.leaderEpoch();
        }
        manifest.addBlocks(Block.newBuilder()
                .setNextOffset(nextOffset)
                .setSizeBytes(batches.remaining())
                .setMaxTimestampMs(maxTimestampMs)
                .addAllAborted(aborted.stream()
                        .filter(transaction -> transaction.getMarkerOffset() >= nextOffset)
                        .toList())
                .setCrc32C(ObjectIndex.checksum(batches))
                .build());
        offset = nextOffset;
        return batches;
    }

    private void requireWanted() throws IOException {
        if (cancelled) {
            throw new IOException("the replica has changed its role");
        }
    }

    /** No manifest was ever sent for these batches, so nobody can rely on them. What stays is left to a sweep. */
    private void discard(IOException cause) {
        try {
            tier.store().abortUnfinished(id.key());
            tier.store().delete(id.key());
            tier.store().delete(id.intentKey());
        } catch (IOException e) {
            cause.addSuppressed(e);
        }
    }
}
