package io.millrace.broker.log;

import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import io.millrace.v1.AbortedTransaction;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds out which transactions in a run of batches are aborted. The run lies below the last stable offset, so each of
 * them has a marker: most in the run itself, and the others in what it is then told of the log that follows.
 */
public final class Fates {
    // For each producer whose marker has not been met, the first of its batches since the last.
    private final Map<Long, Long> undecided = new HashMap<>();
    private final List<AbortedTransaction> aborted = new ArrayList<>();
    private long endOffset;

    /** {@code run} holds checked batches. */
    public Fates(ByteBuffer run) {
        for (RecordBatch batch : Batches.in(run)) {
            if (batch.isControl()) {
                meet(batch);
            } else if (batch.isTransactional()) {
                undecided.putIfAbsent(batch.producerId(), batch.baseOffset());
            }
            endOffset = batch.nextOffset();
        }
    }

    long endOffset() {
        return endOffset;
    }

    /** Whether nothing that follows can change the result. */
    public boolean areKnown() {
        return undecided.isEmpty();
    }

    /** Takes the next batches of the log. */
    public void followedBy(ByteBuffer later) {
        for (RecordBatch batch : Batches.in(later)) {
            if (batch.isControl()) {
                meet(batch);
            }
        }
    }

    /** Takes any aborted transaction. It counts if it lies across the run's end. */
    public void abortedLater(long producerId, long firstOffset, long markerOffset) {
        Long first = firstOffset < endOffset && markerOffset >= endOffset ? undecided.remove(producerId) : null;
        if (first != null) {
            add(producerId, Math.min(first, firstOffset), markerOffset);
        }
    }

    /** Notes that every abort has been given whose transaction began below {@code offset}. */
    void settledBelow(long offset) {
        if (offset >= endOffset) {
            undecided.clear();
        }
    }

    /** By first offset. The transactions that are still undecided count as committed. */
    public List<AbortedTransaction> aborted() {
        aborted.sort(Comparator.comparingLong(AbortedTransaction::getFirstOffset));
        return List.copyOf(aborted);
    }

    private void meet(RecordBatch marker) {
        Long first = undecided.remove(marker.producerId());
        if (first != null && !Markers.isCommit(marker)) {
            Markers.Span span = Markers.span(marker);
            add(marker.producerId(), span == null ? first : Math.min(first, span.firstOffset()), marker.baseOffset());
        }
    }

    private void add(long producerId, long firstOffset, long markerOffset) {
        aborted.add(AbortedTransaction.newBuilder()
                .setProducerId(producerId)
                .setFirstOffset(firstOffset)
                .setMarkerOffset(markerOffset)
                .build());
    }
}
