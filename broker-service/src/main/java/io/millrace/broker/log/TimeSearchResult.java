package io.millrace.broker.log;

import io.millrace.batch.AbortedBatches;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.v1.AbortedTransaction;
import java.nio.ByteBuffer;
import java.util.List;

/** What a search of the log by timestamp found. */
public sealed interface TimeSearchResult {
    record Found(long offset, long timestampMs) implements TimeSearchResult {}

    /** Every record is older. */
    record None() implements TimeSearchResult {}

    /** The record may lie among damaged ones. */
    record Damaged(Damage damage) implements TimeSearchResult {}

    /** Searches checked batches from {@code offset} on. */
    static TimeSearchResult in(ByteBuffer batches, List<AbortedTransaction> aborted, long offset, long timestampMs) {
        AbortedBatches skipped = new AbortedBatches(aborted);
        for (RecordBatch batch : Batches.in(batches)) {
            if (batch.maxTimestamp() < timestampMs || batch.isControl() || skipped.contains(batch)) {
                continue;
            }
            for (RecordCursor record = batch.records(); record.next(); ) {
                if (record.offset() >= offset && record.timestamp() >= timestampMs) {
                    return new Found(record.offset(), record.timestamp());
                }
            }
        }
        return new None();
    }
}
