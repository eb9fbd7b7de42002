package io.millrace.broker.log;

import io.millrace.batch.CompactedBatches;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.internal.v1.ProducerSnapshot;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Decides what one pass of compaction leaves of each batch. It settles transactions as it goes: aborted records are
 * removed, and committed ones become ordinary records. A marker is then like a tombstone, of use only to a replica that
 * has not done so yet.
 */
final class Survivors {
    private final @Nullable KeyMap keys;
    private final long end;
    private final long expiredBelow;
    private final Map<Long, ProducerSnapshot> producers = new HashMap<>();
    private long tombstonesFrom;

    /** Nothing from {@code end} on is touched. Without {@code keys}, only tombstones and markers go. */
    Survivors(@Nullable KeyMap keys, long end, long expiredBelow, List<ProducerSnapshot> live) {
        this.keys = keys;
        this.end = end;
        this.expiredBelow = expiredBelow;
        live.forEach(producer -> producers.put(producer.getProducerId(), producer));
        tombstonesFrom = end;
    }

    /** Returns the same batch, a thinner one, or a filler. */
    RecordBatch of(RecordBatch batch, boolean aborted) {
        if (batch.isFiller() || batch.baseOffset() >= end) {
            return batch;
        }
        ProducerSnapshot producer = producers.get(batch.producerId());
        boolean tellsOfProducer = producer != null && ProducerHistory.restsOn(producer, batch);
        if (batch.isControl()) {
            return isExpired(batch.baseOffset()) && !tellsOfProducer ? filler(batch) : batch;
        }
        RecordBatch kept = CompactedBatches.retain(batch, record -> !aborted && keeps(record));
        if (kept.recordCount() == 0 && !tellsOfProducer) {
            return filler(batch);
        }
        if (kept.isTransactional()) {
            kept = CompactedBatches.withoutTransaction(kept);
        }
        // Otherwise each new copy would take every producer that ever wrote a surviving record for a live one.
        return batch.producerId() != RecordBatch.NO_PRODUCER_ID && producer == null
                ? CompactedBatches.withoutProducer(kept)
                : kept;
    }

    /** No tombstone or marker below this is waiting to expire. */
    long tombstonesFrom() {
        return tombstonesFrom;
    }

    private boolean keeps(RecordCursor record) {
        if (record.keyLength() < 0 || record.offset() >= end) {
            return true;
        }
        return (keys == null || !keys.replaces(record)) && (record.valueLength() >= 0 || !isExpired(record.offset()));
    }

    /** Notes a tombstone or marker that a later pass has to come back for. */
    private boolean isExpired(long offset) {
        if (offset >= expiredBelow) {
            tombstonesFrom = Math.min(tombstonesFrom, offset);
        }
        return offset < expiredBelow;
    }

    private static RecordBatch filler(RecordBatch batch) {
        return CompactedBatches.filler(batch.baseOffset(), batch.nextOffset(), batch.leaderEpoch());
    }
}
