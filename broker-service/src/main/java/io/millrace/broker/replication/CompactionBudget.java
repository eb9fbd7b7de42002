package io.millrace.broker.replication;

import io.millrace.base.Clock;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.LongAdder;

/**
 * What compaction may use on a broker, and what it has done. Partitions take turns in the order in which they ask, so
 * there is one key map at a time. Safe for any thread.
 */
public final class CompactionBudget {
    private final long keyMapBytes;
    private final Throttle throttle;
    // The first has the turn.
    private final Queue<Runnable> turns = new ArrayDeque<>();
    private final LongAdder passes = new LongAdder();
    private final LongAdder failures = new LongAdder();
    private final LongAdder savedBytes = new LongAdder();

    /** {@code bytesPerSecond} limits what is read and written together. */
    public CompactionBudget(Clock clock, long keyMapBytes, long bytesPerSecond) {
        this.keyMapBytes = keyMapBytes;
        throttle = new Throttle(clock, bytesPerSecond);
    }

    public LongAdder passes() {
        return passes;
    }

    public LongAdder failures() {
        return failures;
    }

    public LongAdder savedBytes() {
        return savedBytes;
    }

    /** How many partitions are being compacted or wait for it. */
    public synchronized int duePartitions() {
        return turns.size();
    }

    long keyMapBytes() {
        return keyMapBytes;
    }

    Throttle throttle() {
        return throttle;
    }

    /** Runs {@code begin}, which must only hand the work to a loop, when its turn comes. */
    synchronized void awaitTurn(Runnable begin) {
        turns.add(begin);
        if (turns.size() == 1) {
            begin.run();
        }
    }

    synchronized void endTurn() {
        turns.remove();
        if (!turns.isEmpty()) {
            turns.element().run();
        }
    }
}
