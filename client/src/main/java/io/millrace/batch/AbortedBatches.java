package io.millrace.batch;

import io.millrace.v1.AbortedTransaction;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Tells which batches of one partition belong to some aborted transactions. */
public final class AbortedBatches {
    /** By producer id. Each range leads from a transaction's first offset to its marker's. */
    private final Map<Long, NavigableMap<Long, Long>> ranges = new HashMap<>();

    /** Takes the transactions in any order. */
    public AbortedBatches(List<AbortedTransaction> transactions) {
        for (AbortedTransaction aborted : transactions) {
            ranges.computeIfAbsent(aborted.getProducerId(), id -> new TreeMap<>())
                    .put(aborted.getFirstOffset(), aborted.getMarkerOffset());
        }
    }

    /** Returns whether the batch holds records of one of the transactions. Their markers do not. */
    public boolean contains(RecordBatch batch) {
        NavigableMap<Long, Long> own = batch.isTransactional() ? ranges.get(batch.producerId()) : null;
        Map.Entry<Long, Long> range = own == null ? null : own.floorEntry(batch.lastOffset());
        return range != null && batch.lastOffset() < range.getValue();
    }
}
