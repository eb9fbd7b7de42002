package io.millrace.broker.log;

import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import java.nio.ByteBuffer;

/** What a search of the log by timestamp found. */
public sealed interface TimeSearchResult {
    record Found(long offset, long timestampMs) implements TimeSearchResult {}

    /** Every record is older. */
    record None() implements TimeSearchResult {}

    /** The record may lie among damaged ones. */
    record Damaged(Damage damage) implements TimeSearchResult {}

    /** Searches checked batches from {@code offset} on. */
    static TimeSearchResult in(ByteBuffer batches, long offset, long timestampMs) {
        for (RecordBatch batch : Batches.in(batches)) {
            if (batch.maxTimestamp() < timestampMs || batch.isControl()) {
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
