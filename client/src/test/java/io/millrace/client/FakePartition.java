package io.millrace.client;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.v1.AbortedTransaction;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Position;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** A log in memory that keeps the API's rules for idempotent batches. */
final class FakePartition {
    static final int LEADER_EPOCH = 3;

    final List<RecordBatch> batches = new ArrayList<>();
    final List<AbortedTransaction> aborted = new CopyOnWriteArrayList<>();

    private final int index;
    /** Each producer's batches in its latest epoch. */
    private final Map<Long, List<RecordBatch>> producers = new HashMap<>();

    FakePartition(int index) {
        this.index = index;
    }

    long end() {
        return batches.isEmpty() ? 0 : batches.get(batches.size() - 1).nextOffset();
    }

    Position append(RecordBatch sent) {
        List<RecordBatch> history = producers.getOrDefault(sent.producerId(), List.of());
        int expected = 0;
        if (!history.isEmpty() && sent.producerEpoch() < history.get(0).producerEpoch()) {
            throw new MillraceException(ErrorReason.ERROR_REASON_PRODUCER_FENCED, "fenced");
        }
        if (!history.isEmpty() && sent.producerEpoch() == history.get(0).producerEpoch()) {
            for (RecordBatch earlier :
                    history.subList(Math.max(0, history.size() - Limits.REMEMBERED_BATCHES), history.size())) {
                if (earlier.baseSequence() == sent.baseSequence() && earlier.lastSequence() == sent.lastSequence()) {
                    return positionOf(earlier);
                }
            }
            expected = history.get(history.size() - 1).lastSequence() + 1;
        }
        if (sent.producerId() >= 0 && sent.baseSequence() != expected) {
            throw new MillraceException(ErrorReason.ERROR_REASON_OUT_OF_ORDER_SEQUENCE, "expected " + expected);
        }
        RecordBatch stored = RecordBatch.of(
                ByteBuffer.allocate(sent.sizeInBytes()).put(sent.buffer()).flip());
        stored.stamp(end(), LEADER_EPOCH);
        batches.add(stored);
        if (sent.producerId() >= 0) {
            if (expected == 0) {
                producers.put(sent.producerId(), new ArrayList<>());
            }
            producers.get(sent.producerId()).add(stored);
        }
        return positionOf(stored);
    }

    /**
     * Forgets the producers that can no longer resend their first batch. A real broker waits a day, which is longer than
     * any delivery timeout, to the same effect.
     */
    boolean forgetProducers() {
        return producers.values().removeIf(history -> history.size() > Limits.REMEMBERED_BATCHES);
    }

    /** Returns the number that starts each record's value, by offset. */
    List<Integer> numbers() {
        List<Integer> numbers = new ArrayList<>();
        for (RecordBatch batch : batches) {
            for (RecordCursor at = batch.records(); at.next(); ) {
                numbers.add(ByteBuffer.wrap(at.array()).getInt(at.valueStart()));
            }
        }
        return numbers;
    }

    private Position positionOf(RecordBatch batch) {
        return Position.newBuilder()
                .setPartition(index)
                .setOffset(batch.baseOffset())
                .setLeaderEpoch(LEADER_EPOCH)
                .build();
    }
}
