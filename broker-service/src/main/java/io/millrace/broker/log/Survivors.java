package io.millrace.broker.log;

import io.millrace.batch.CompactedBatches;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.internal.v1.BatchSummary;
import io.millrace.internal.v1.ProducerSnapshot;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Decides what one pass of compaction leaves of each batch. */
final class Survivors {
    private final @Nullable KeyMap keys;
    private final long end;
    private final long expiredBelow;
    private final Map<Long, ProducerSnapshot> producers = new HashMap<>();
    private long tombstonesFrom;

    /** Nothing from {@code end} on is touched. Without {@code keys}, only tombstones go. */
    Survivors(@Nullable KeyMap keys, long end, long expiredBelow, List<ProducerSnapshot> live) {
        this.keys = keys;
        this.end = end;
        this.expiredBelow = expiredBelow;
        live.forEach(producer -> producers.put(producer.getProducerId(), producer));
        tombstonesFrom = end;
    }

    /** Returns the same batch, a thinner one, or a filler. */
    RecordBatch of(RecordBatch batch) {
        if (batch.isControl() || batch.isFiller() || batch.baseOffset() >= end) {
            return batch;
        }
        RecordBatch kept = CompactedBatches.retain(batch, this::keeps);
        if (kept.recordCount() == 0 && !tellsOfProducer(batch)) {
            return CompactedBatches.filler(batch.baseOffset(), batch.nextOffset(), batch.leaderEpoch());
        }
        // Otherwise each new copy would take every producer that ever wrote a surviving record for a live one.
        boolean isForgotten =
                batch.producerId() != RecordBatch.NO_PRODUCER_ID && !producers.containsKey(batch.producerId());
        return isForgotten && !batch.isTransactional() ? CompactedBatches.withoutProducer(kept) : kept;
    }

    /** No tombstone below this has been kept. */
    long tombstonesFrom() {
        return tombstonesFrom;
    }

    private boolean keeps(RecordCursor record) {
        if (record.keyLength() < 0 || record.offset() >= end) {
            return true;
        }
        boolean isTombstone = record.valueLength() < 0;
        if ((isTombstone && record.offset() < expiredBelow) || (keys != null && keys.replaces(record))) {
            return false;
        }
        if (isTombstone) {
            tombstonesFrom = Math.min(tombstonesFrom, record.offset());
        }
        return true;
    }

    /**
     * A replica that copies or scans the log learns the producers from the headers. It needs those of the batches that
     * may be sent again, and of the one before them, since they may all be truncated yet.
     */
    private boolean tellsOfProducer(RecordBatch batch) {
        ProducerSnapshot producer = producers.get(batch.producerId());
        if (producer == null || producer.getProducerEpoch() != batch.producerEpoch()) {
            return false;
        }
        BatchSummary oldest = producer.getBatches(0);
        return batch.baseOffset() >= oldest.getBaseOffset()
                || RecordBatch.sequenceAfter(batch.lastSequence(), 1) == oldest.getBaseSequence();
    }
}
