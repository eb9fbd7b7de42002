package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.Log;
import io.millrace.internal.v1.EnlistedPartition;
import io.millrace.internal.v1.Fate;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.OpenTransaction;
import io.millrace.internal.v1.Participants;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TransactionCall;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Transaction;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Asks coordinators about the transactions that stay open in a leader's log. A marker that was acknowledged can be lost
 * with an unflushed tail, and its coordinator will not send it again. Runs on the replica's loop.
 */
final class Inquiries {
    static final long PERIOD_MS = 10_000;

    private static final long UNDER_WAY = Long.MAX_VALUE;

    private final ReplicaContext replica;
    private final Log log;
    private final Consumer<Marker> write;
    // When to ask next, by the first offset of each open transaction.
    private final Map<Long, Long> dueMs = new HashMap<>();
    private long lastWrittenAt = -1;
    private boolean ended;

    /** {@code write} appends a marker without further checks. */
    Inquiries(ReplicaContext replica, Consumer<Marker> write) {
        this.replica = replica;
        this.write = write;
        log = replica.stored.log();
    }

    /** This partition, as its coordinators know it. */
    Participants self() {
        PartitionRecord partition = replica.assignment.partition();
        return Participants.newBuilder()
                .addPartitions(EnlistedPartition.newBuilder()
                        .setTopicId(partition.getTopicId())
                        .setPartition(partition.getPartition()))
                .build();
    }

    /** Call it about once a second. */
    void tend() {
        Collection<OpenTransaction> open = log.transactions().all();
        if (open.isEmpty()) {
            dueMs.clear();
            return;
        }
        dueMs.keySet()
                .retainAll(open.stream().map(OpenTransaction::getFirstOffset).collect(Collectors.toSet()));
        long nowMs = replica.nowMs();
        for (OpenTransaction transaction : open) {
            if (dueMs.computeIfAbsent(transaction.getFirstOffset(), _ -> nowMs + PERIOD_MS) <= nowMs) {
                ask(transaction);
            }
        }
    }

    /** Asks at once about a transaction that a later one has met, and returns what to tell the later one. */
    MillraceException mustEndFirst(OpenTransaction earlier) {
        if (dueMs.getOrDefault(earlier.getFirstOffset(), 0L) != UNDER_WAY) {
            ask(earlier);
        }
        return new MillraceException(
                ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE,
                replica.name + " is finding out how the producer's last transaction ended; retry in a moment");
    }

    /** Whether an answer has led to a marker at this offset or later. Such a marker may have no number. */
    boolean hasEndedSince(long offset) {
        return lastWrittenAt >= offset;
    }

    void end() {
        ended = true;
    }

    private void ask(OpenTransaction transaction) {
        dueMs.put(transaction.getFirstOffset(), UNDER_WAY);
        TransactionCall.Builder call = TransactionCall.newBuilder()
                .setTransaction(Transaction.newBuilder()
                        .setProducerId(transaction.getProducerId())
                        .setProducerEpoch(transaction.getProducerEpoch()))
                .setInquire(self());
        var _ = replica.neighbours
                .coordinators()
                .ask(call)
                .whenComplete((answer, failure) -> replica.loop.execute(
                        () -> answered(transaction, failure == null ? answer.getFate() : Fate.getDefaultInstance())));
    }

    private void answered(OpenTransaction transaction, Fate fate) {
        if (ended || !transaction.equals(log.transactions().of(transaction.getProducerId()))) {
            return;
        }
        dueMs.put(transaction.getFirstOffset(), replica.nowMs() + PERIOD_MS);
        if (fate.hasMarker()) {
            lastWrittenAt = log.endOffset();
            write.accept(fate.getMarker().toBuilder()
                    .setProducerId(transaction.getProducerId())
                    .setProducerEpoch(transaction.getProducerEpoch())
                    .build());
        }
    }
}
