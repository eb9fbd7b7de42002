package io.millrace.broker.routing;

import io.millrace.api.Cleanups;
import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.api.Sizes;
import io.millrace.batch.BatchValidator;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.TopicSpec;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** Checks the batches of one request, which their producer encoded, without copying them. */
public final class PackedWrites {
    private final LocalTopic topic;
    private final List<PartitionWrite> writes = new ArrayList<>();
    private final BitSet partitions = new BitSet();
    private long decompressedBytes;

    public PackedWrites(LocalTopic topic) {
        this.topic = topic;
    }

    /** Takes over an array-backed buffer, or throws why the whole request is refused. */
    public void add(int partition, ByteBuffer data) {
        topic.slot(partition);
        if (partitions.get(partition)) {
            throw MillraceException.invalidField(
                    "batches", "names partition " + partition + " twice; send one batch a partition in each request");
        }
        partitions.set(partition);
        try {
            RecordBatch batch = RecordBatch.of(data);
            TopicSpec spec = topic.image().spec();
            decompressedBytes += BatchValidator.check(batch, spec.getMaxBatchBytes(), Cleanups.compacts(spec));
            checkKind(batch);
            writes.add(new PartitionWrite(partition, List.of(batch)));
        } catch (MillraceException e) {
            throw new MillraceException(
                            e.toError().toBuilder()
                                    .setMessage(
                                            "the batch for partition " + partition + " is refused: " + e.getMessage())
                                    .build(),
                            null)
                    .with("partition", partition);
        }
        if (decompressedBytes > Limits.MAX_REQUEST_DECOMPRESSED_BYTES) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_REQUEST_TOO_LARGE,
                            "the request's batches decompress to more than "
                                    + Sizes.format(Limits.MAX_REQUEST_DECOMPRESSED_BYTES) + "; send fewer at once")
                    .with("limit", Limits.MAX_REQUEST_DECOMPRESSED_BYTES);
        }
    }

    public List<PartitionWrite> writes() {
        return writes;
    }

    private static void checkKind(RecordBatch batch) {
        if (batch.isControl()) {
            throw new MillraceException(
                    ErrorReason.ERROR_REASON_CORRUPT_BATCH, "it is a control batch, which only a broker may write");
        }
        if (batch.isTransactional()) {
            throw new MillraceException(
                    ErrorReason.ERROR_REASON_NOT_SUPPORTED,
                    "it is transactional, and this release has no transactions");
        }
    }
}
