package io.millrace.faults.transaction;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;

/** What the clients did and saw. Any thread may add to it. */
final class Ledger {
    /** A transfer and its place in the input topic. */
    record Placed(Transfer transfer, int partition, long offset) {}

    final Queue<Placed> acknowledged = new ConcurrentLinkedQueue<>();

    /** What the reader that ran during the faults was given. */
    final Queue<Entry> followed = new ConcurrentLinkedQueue<>();

    final Map<String, Attempt> attempts = new ConcurrentHashMap<>();
    final Set<String> surprises = ConcurrentHashMap.newKeySet();

    /** How often workers were made to suffer, by kind. */
    final Map<String, Integer> mishaps = new ConcurrentSkipListMap<>();

    void note(Attempt attempt) {
        attempts.put(attempt.id(), attempt);
    }

    void count(String mishap) {
        mishaps.merge(mishap, 1, Integer::sum);
    }

    void failed(String client, MillraceException failure) {
        if (!isExpected(failure)) {
            surprises.add(client + " got " + failure.code() + " " + failure.reason() + " " + failure.getMessage());
        }
    }

    /** Returns whether faults, or being a zombie, explain a failure. */
    static boolean isExpected(MillraceException failure) {
        return switch (failure.reason()) {
            case ERROR_REASON_TRANSACTION_CLOSED,
                    ERROR_REASON_TRANSACTION_ABORTED,
                    ERROR_REASON_PRODUCER_FENCED,
                    ERROR_REASON_OUTCOME_FORGOTTEN,
                    ERROR_REASON_MEMBER_FENCED -> true;
            case ERROR_REASON_UNSPECIFIED ->
                failure.code() != Status.Code.INVALID_ARGUMENT && failure.code() != Status.Code.UNIMPLEMENTED;
            default -> failure.code() == Status.Code.UNAVAILABLE || failure.code() == Status.Code.DEADLINE_EXCEEDED;
        };
    }
}
