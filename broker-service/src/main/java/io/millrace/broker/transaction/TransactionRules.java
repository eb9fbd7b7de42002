package io.millrace.broker.transaction;

import io.millrace.api.CoordinatedIds;
import io.millrace.broker.coordination.TransactionErrors;
import io.millrace.internal.v1.Ending;
import io.millrace.internal.v1.Fate;
import io.millrace.internal.v1.InstanceStart;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.Participants;
import io.millrace.internal.v1.Phase;
import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.TransactionRecord;
import io.millrace.internal.v1.TransactionRecordOrBuilder;
import io.millrace.v1.Transaction;
import org.jspecify.annotations.Nullable;

/** How instances start and transactions end. Each rule gets its name's record as {@link Markers#view} gives it. */
final class TransactionRules {
    /** A marker takes the epoch after its transaction's, so no transaction has this one. */
    private static final int LAST_EPOCH = Short.MAX_VALUE;

    private TransactionRules() {}

    static Step start(NameDraft draft, Attempt attempt, @Nullable TransactionRecord record) {
        InstanceStart start = attempt.call().getStart();
        if (record == null) {
            draft.requireRoom();
            return handOut(
                    draft, attempt, instance(TransactionRecord.newBuilder().setProducerEpoch(LAST_EPOCH), start));
        }
        if (record.getInstance() == start.getInstance()) {
            return handOut(draft, attempt, record.toBuilder());
        }
        if (start.getResumes() && !isCurrent(record, attempt.transaction())) {
            History.Found found = History.find(record, attempt.transaction());
            if (found == null || !found.isOwn() || !found.isLast()) {
                throw TransactionErrors.fenced(attempt.name());
            }
            return handOut(draft, attempt, record.toBuilder());
        }
        if (start.getResumes()) {
            // As a decision, the old epoch is remembered for a repetition of this call.
            return record.getPhase() == Phase.PHASE_MARKING
                    ? new Step.AwaitMarkers()
                    : handOut(draft, attempt, instance(History.decide(record, false, true), start));
        }
        TransactionRecord.Builder next =
                record.getPhase() == Phase.PHASE_OPEN ? History.decide(record, false, true) : record.toBuilder();
        next.setProducerEpoch(next.getProducerEpoch() + 1).clearOwnDecisions();
        return handOut(draft, attempt, instance(next, start));
    }

    static Step end(NameDraft draft, Attempt attempt, TransactionRecord record) {
        Ending ending = attempt.call().getEnd();
        if (!isCurrent(record, attempt.transaction())
                || (ending.getKeepsEpoch() && record.getPhase() != Phase.PHASE_OPEN)) {
            return repeatEnd(draft, attempt, record);
        }
        if (record.getPhase() == Phase.PHASE_MARKING) {
            return new Step.AwaitMarkers();
        }
        if (ending.getCommit() && needsVotes(record, attempt)) {
            return new Step.CollectVotes(record);
        }
        return handOut(draft, attempt, History.decide(record, ending.getCommit(), !ending.getKeepsEpoch()));
    }

    /** Aborts an open transaction in its writer's absence, and returns whether it was open. */
    static boolean expire(NameDraft draft, String name, TransactionRecord record) {
        if (record.getPhase() != Phase.PHASE_OPEN) {
            return false;
        }
        draft.put(new NameRecord.Transactional(
                name, History.decide(record, false, true).build()));
        return true;
    }

    /** For a participant in which the transaction is still open. What nobody remembers was never known to commit. */
    static Fate fateOf(Transaction transaction, @Nullable TransactionRecord record, Participants asker) {
        if (record != null
                && record.getPhase() == Phase.PHASE_OPEN
                && isCurrent(record, transaction)
                && Enlistments.includes(record, asker)) {
            return Fate.getDefaultInstance();
        }
        Marker missed = record == null ? null : History.missedBy(record, transaction, asker);
        Marker marker = missed != null
                ? missed
                : Marker.newBuilder()
                        .setProducerId(transaction.getProducerId())
                        .setProducerEpoch(transaction.getProducerEpoch())
                        .build();
        return Fate.newBuilder().setMarker(marker).build();
    }

    static boolean needsVotes(TransactionRecord record, Attempt attempt) {
        return record.getPhase() == Phase.PHASE_OPEN
                && record.getPartitionsList().stream().anyMatch(partition -> partition.getReserved() > 0)
                && !record.getPartitionsList().equals(attempt.confirmed());
    }

    static boolean isCurrent(TransactionRecord record, Transaction transaction) {
        return record.getProducerId() == transaction.getProducerId()
                && record.getProducerEpoch() == transaction.getProducerEpoch()
                && record.getProducerEpoch() < LAST_EPOCH;
    }

    static Transaction current(String name, TransactionRecordOrBuilder record) {
        return Transaction.newBuilder()
                .setName(name)
                .setProducerId(record.getProducerId())
                .setProducerEpoch(record.getProducerEpoch())
                .build();
    }

    /** Answers for a transaction that is decided, and changes nothing about a later one. */
    private static Step repeatEnd(NameDraft draft, Attempt attempt, TransactionRecord record) {
        Transaction transaction = attempt.transaction();
        boolean commit = attempt.call().getEnd().getCommit();
        History.Found found = History.find(record, transaction);
        if (found == null) {
            if (isCurrent(record, transaction)) {
                throw TransactionErrors.closed(attempt.name());
            }
            throw History.covers(record, transaction)
                    ? TransactionErrors.neverCommitted(TransactionErrors.fenced(attempt.name()))
                    : TransactionErrors.forgotten(attempt.name());
        }
        if (found.marker().getCommit() && !commit) {
            throw TransactionErrors.committed(attempt.name());
        }
        if (!found.marker().getCommit() && (commit || !found.isOwn())) {
            throw TransactionErrors.neverCommitted(
                    found.isOwn()
                            ? TransactionErrors.aborted(attempt.name())
                            : TransactionErrors.fenced(attempt.name()));
        }
        if (found.isOwn() && found.isLast()) {
            return handOut(draft, attempt, record.toBuilder());
        }
        // A start passes over this epoch, so it is no other instance's.
        int epoch = transaction.getProducerEpoch() + (found.marker().getRaisesEpoch() ? 1 : 0);
        return Step.of(
                TransactionAnswer.newBuilder().setNext(transaction.toBuilder().setProducerEpoch(epoch)));
    }

    private static TransactionRecord.Builder instance(TransactionRecord.Builder record, InstanceStart start) {
        return record.setInstance(start.getInstance()).setTimeoutMs(start.getTimeoutMs());
    }

    /** Stores a record, with a new producer id if its epochs are used up, and answers with its transaction. */
    private static Step handOut(NameDraft draft, Attempt attempt, TransactionRecord.Builder next) {
        if (next.getProducerEpoch() >= LAST_EPOCH) {
            if (attempt.freshId().isEmpty()) {
                return new Step.FetchId();
            }
            next.setProducerId(CoordinatedIds.transactional(attempt.freshId().getAsLong(), attempt.coordinator()))
                    .setProducerEpoch(0);
        }
        draft.put(new NameRecord.Transactional(
                attempt.name(), next.setUsedAtMs(draft.nowMs).build()));
        return Step.of(TransactionAnswer.newBuilder().setNext(current(attempt.name(), next)));
    }
}
