package io.millrace.broker.log;

import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import io.millrace.internal.v1.Checkpoint;
import io.millrace.internal.v1.EndedTransaction;
import io.millrace.internal.v1.OpenTransaction;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/** The transactions that hold back a log's last stable offset. Only the log's writer may use it. */
public final class OpenTransactions {
    // A scan of a whole log meets more markers than are worth keeping apart.
    private static final int MAX_ENDED = 4_096;

    // By producer id, oldest first.
    private final SequencedMap<Long, OpenTransaction> open = new LinkedHashMap<>();
    // Those whose markers are not committed yet. Both offsets rise along it.
    private final Deque<EndedTransaction> ended = new ArrayDeque<>(0);

    OpenTransactions(Checkpoint checkpoint) {
        checkpoint.getOpenTransactionsList().forEach(known -> open.put(known.getProducerId(), known));
        ended.addAll(checkpoint.getEndedTransactionsList());
    }

    /** Returns the producer's transaction that has batches in the log and no marker, if it has one. */
    public @Nullable OpenTransaction of(long producerId) {
        return open.get(producerId);
    }

    /** Oldest first. */
    public Collection<OpenTransaction> all() {
        return Collections.unmodifiableCollection(open.values());
    }

    /** Returns what an abort of the producer's transaction at {@code offset} covers, or null if it has none. */
    public Markers.@Nullable Span spanOf(long producerId, long offset) {
        OpenTransaction own = open.get(producerId);
        if (own == null) {
            return null;
        }
        long settled = open.values().stream()
                .filter(other -> other.getProducerId() != producerId)
                .mapToLong(OpenTransaction::getFirstOffset)
                .findFirst()
                .orElse(offset + 1);
        return new Markers.Span(own.getFirstOffset(), settled);
    }

    /** Notes a transactional batch or a marker that is in the log. */
    void admit(RecordBatch batch) {
        OpenTransaction known = open.get(batch.producerId());
        // Only damage can hide a marker between two epochs.
        if (known != null && (batch.isControl() || known.getProducerEpoch() != batch.producerEpoch())) {
            open.remove(batch.producerId());
            end(known.getFirstOffset(), batch.baseOffset());
            known = null;
        }
        if (known == null && !batch.isControl()) {
            open.put(
                    batch.producerId(),
                    OpenTransaction.newBuilder()
                            .setProducerId(batch.producerId())
                            .setProducerEpoch(batch.producerEpoch())
                            .setFirstOffset(batch.baseOffset())
                            .build());
        }
    }

    void commit(long committedOffset) {
        while (!ended.isEmpty() && ended.getFirst().getMarkerOffset() < committedOffset) {
            ended.removeFirst();
        }
    }

    /** The first offset of the oldest transaction without a marker, or the greatest long. */
    long firstOpen() {
        return open.isEmpty() ? Long.MAX_VALUE : open.values().iterator().next().getFirstOffset();
    }

    /** The same, but a marker counts only once it is committed. */
    long firstUnstable() {
        return ended.isEmpty()
                ? firstOpen()
                : Math.min(firstOpen(), ended.getFirst().getFirstOffset());
    }

    Checkpoint.Builder addTo(Checkpoint.Builder checkpoint) {
        return checkpoint.addAllOpenTransactions(open.values()).addAllEndedTransactions(ended);
    }

    private void end(long firstOffset, long markerOffset) {
        long first = firstOffset;
        while (!ended.isEmpty() && (ended.getLast().getFirstOffset() >= first || ended.size() >= MAX_ENDED)) {
            first = Math.min(first, ended.removeLast().getFirstOffset());
        }
        ended.add(EndedTransaction.newBuilder()
                .setFirstOffset(first)
                .setMarkerOffset(markerOffset)
                .build());
    }
}
