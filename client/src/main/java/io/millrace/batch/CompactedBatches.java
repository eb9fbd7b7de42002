package io.millrace.batch;

import io.millrace.api.Limits;
import java.util.function.Predicate;

/** Makes what compaction leaves of batches. Each still spans its offsets, so a log never has a gap between two. */
public final class CompactedBatches {
    private CompactedBatches() {}

    /** Returns a batch without records or producer that stands for removed ones, at most 2^31 offsets of one epoch. */
    public static RecordBatch filler(long baseOffset, long nextOffset, int leaderEpoch) {
        RecordBatch filler = RecordBatch.withHeader(
                new byte[RecordBatch.HEADER_BYTES],
                RecordBatch.HEADER_BYTES,
                Compression.NONE,
                0,
                RecordBatch.NO_TIMESTAMP,
                RecordBatch.NO_TIMESTAMP);
        filler.stamp(baseOffset, leaderEpoch);
        filler.stampProducer(RecordBatch.NO_PRODUCER_ID, (short) -1, -1);
        filler.span(baseOffset, nextOffset);
        return filler;
    }

    /** Returns a copy of a batch that names no producer. */
    public static RecordBatch withoutProducer(RecordBatch batch) {
        RecordBatch copy = copyOf(batch);
        copy.stampProducer(RecordBatch.NO_PRODUCER_ID, (short) -1, -1);
        return copy;
    }

    /** Returns a copy of a batch that is part of no transaction, and so needs no marker. */
    public static RecordBatch withoutTransaction(RecordBatch batch) {
        RecordBatch copy = copyOf(batch);
        copy.setAttributes(batch.attributes() & ~RecordBatch.TRANSACTIONAL_BIT);
        return copy;
    }

    private static RecordBatch copyOf(RecordBatch batch) {
        byte[] bytes = new byte[batch.sizeInBytes()];
        batch.buffer().get(bytes);
        return RecordBatch.at(bytes, 0);
    }

    /**
     * Returns a batch with only the records that {@code keeps} accepts, or the same batch if that is all of them. The
     * records keep their bytes, and the header its offsets, timestamps, producer and, unless none is left, its codec.
     *
     * @throws io.millrace.api.MillraceException if the records are malformed, or no longer fit a batch
     */
    public static RecordBatch retain(RecordBatch batch, Predicate<RecordCursor> keeps) {
        RecordCursor record = batch.records();
        GrowingBytes kept = null;
        int count = 0;
        int leadingBytes = 0;
        while (record.next()) {
            if (keeps.test(record)) {
                count++;
                if (kept == null) {
                    leadingBytes += record.sizeInBytes();
                } else {
                    kept.append(record.array(), record.start(), record.sizeInBytes());
                }
            } else if (kept == null) {
                kept = GrowingBytes.forCompressing(record.totalBytes());
                kept.append(record.array(), record.start() - leadingBytes, leadingBytes);
            }
        }
        if (kept == null) {
            return batch;
        }
        Compression compression = count == 0 ? Compression.NONE : batch.compression();
        GrowingBytes body = compression == Compression.NONE ? kept : compression.compress(kept.array(), 0, kept.size());
        if (body.size() > Limits.MAX_BATCH_BYTES - RecordBatch.HEADER_BYTES) {
            throw RecordBatch.tooLarge("the batch grows past the limit when compressed again", Limits.MAX_BATCH_BYTES);
        }
        return batch.withRecords(body, count, compression);
    }
}
