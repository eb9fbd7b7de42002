package io.millrace.broker.sim;

import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** The transactional batches and markers that a partition has shown, and so what became of each such record. */
final class SeenTransactions {
    private final NavigableMap<Long, Long> producerByOffset = new TreeMap<>();
    // By producer id. Each marker's offset leads to whether it commits.
    private final Map<Long, NavigableMap<Long, Boolean>> markers = new HashMap<>();
    private final Map<Long, NavigableSet<Long>> records = new HashMap<>();

    enum Fate {
        ORDINARY,
        MARKER,
        OPEN,
        COMMITTED,
        ABORTED
    }

    void note(RecordBatch batch) {
        if (!batch.isTransactional()) {
            return;
        }
        long producer = batch.producerId();
        NavigableMap<Long, Boolean> ends = markers.computeIfAbsent(producer, _ -> new TreeMap<>());
        for (long offset = batch.baseOffset(); offset < batch.nextOffset(); offset++) {
            producerByOffset.put(offset, producer);
            if (batch.isControl()) {
                ends.put(offset, Markers.isCommit(batch));
            } else {
                records.computeIfAbsent(producer, _ -> new TreeSet<>()).add(offset);
            }
        }
    }

    Fate fateOf(long offset) {
        Long producer = producerByOffset.get(offset);
        if (producer == null) {
            return Fate.ORDINARY;
        }
        Map.Entry<Long, Boolean> marker = markers.get(producer).ceilingEntry(offset);
        if (marker == null) {
            return Fate.OPEN;
        }
        return marker.getKey() == offset ? Fate.MARKER : marker.getValue() ? Fate.COMMITTED : Fate.ABORTED;
    }

    /** The first record from {@code from} on whose transaction has no marker below {@code end}, or else that. */
    long firstOpen(long from, long end) {
        long first = end;
        for (Map.Entry<Long, NavigableSet<Long>> producer : records.entrySet()) {
            Long marker = markers.get(producer.getKey()).lowerKey(end);
            Long record = producer.getValue().ceiling(marker == null ? from : Math.max(from, marker));
            first = record == null ? first : Math.min(first, record);
        }
        return first;
    }

    void forgetFrom(long offset) {
        producerByOffset.tailMap(offset).clear();
        markers.values().forEach(ends -> ends.tailMap(offset).clear());
        records.values().forEach(own -> own.tailSet(offset).clear());
    }
}
