package io.millrace.faults.transaction;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.faults.Outages;
import io.millrace.faults.Surprises;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;

/** What the clients did and saw. Any thread may add to it. */
final class Ledger extends Surprises {
    /** A transfer and its place in the input topic. */
    record Placed(Transfer transfer, int partition, long offset) {}

    final Queue<Placed> acknowledged = new ConcurrentLinkedQueue<>();

    /** What the reader that ran during the faults was given. */
    final Queue<Entry> followed = new ConcurrentLinkedQueue<>();

    final Map<String, Attempt> attempts = new ConcurrentHashMap<>();
    final AtomicInteger kafkaCommits = new AtomicInteger();

    /** By group of Kafka's consumers, what it was given once or more often. */
    final Map<String, Set<Entry>> audits = new ConcurrentSkipListMap<>();

    /** How often workers were made to suffer, by kind. */
    final Map<String, Integer> mishaps = new ConcurrentSkipListMap<>();

    void note(Attempt attempt) {
        attempts.put(attempt.id(), attempt);
    }

    void count(String mishap) {
        mishaps.merge(mishap, 1, Integer::sum);
    }

    Set<Entry> audited(String group) {
        return audits.computeIfAbsent(group, _ -> ConcurrentHashMap.newKeySet());
    }

    @Override
    protected boolean explains(MillraceException failure) {
        return isExpected(failure);
    }

    /** Returns whether faults, or being a zombie, explain a failure. */
    static boolean isExpected(MillraceException failure) {
        return switch (failure.reason()) {
            case ERROR_REASON_TRANSACTION_CLOSED,
                    ERROR_REASON_TRANSACTION_ABORTED,
                    ERROR_REASON_PRODUCER_FENCED,
                    ERROR_REASON_OUTCOME_FORGOTTEN,
                    ERROR_REASON_MEMBER_FENCED -> true;
            case ERROR_REASON_UNSPECIFIED -> Outages.explain(failure);
            default -> failure.code() == Status.Code.UNAVAILABLE || failure.code() == Status.Code.DEADLINE_EXCEEDED;
        };
    }
}
