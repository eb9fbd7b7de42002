package io.millrace.broker.transaction;

import io.millrace.api.TopicNames;
import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.broker.coordination.Terms;
import io.millrace.broker.replication.Replicas;
import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.TransactionCall;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;

/** Runs a coordinator for each partition of {@code __transaction_state} that this broker leads. Any thread may call it. */
public final class NameCoordinators {
    private final SharedByNames shared;
    private final Terms<NameCoordinator> terms;
    private volatile int unfinished;
    private volatile long oldestMs;

    /**
     * What coordinators run on.
     *
     * @param reader reads their logs
     * @param memoryBytes how much heap the names of this broker may take before new ones are refused
     */
    public record Environment(Loop loop, Clock clock, Executor reader, long memoryBytes) {}

    public NameCoordinators(Environment environment, Replicas replicas, Participation participation) {
        shared = new SharedByNames(environment, replicas, participation);
        terms = new Terms<>(
                TopicNames.TRANSACTION_STATE,
                shared.loop,
                replicas,
                term -> new NameCoordinator(shared, term),
                this::measure);
        terms.start();
    }

    /** As {@link Terms#answer}. */
    public CompletableFuture<TransactionAnswer> answer(int partition, int leaderEpoch, TransactionCall call) {
        return terms.answer(partition, leaderEpoch, coordinator -> coordinator.answer(call));
    }

    /** How many transactions were open, or had markers to write, a moment ago. */
    public int unfinished() {
        return unfinished;
    }

    /** For how long the oldest of them had been unfinished; 0 without one. */
    public long oldestMs() {
        return oldestMs;
    }

    public LongAdder commits() {
        return shared.commits;
    }

    public LongAdder aborts() {
        return shared.aborts;
    }

    /** How many of the aborts were at a timeout. */
    public LongAdder timeouts() {
        return shared.timeouts;
    }

    private void measure() {
        unfinished =
                terms.running().stream().mapToInt(NameCoordinator::unfinished).sum();
        oldestMs = terms.running().stream()
                .mapToLong(NameCoordinator::oldestMs)
                .max()
                .orElse(0);
    }
}
