package io.millrace.client;

import java.util.ArrayDeque;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/**
 * Counts a producer's memory, and queues the threads that wait for it in order, so that small records cannot starve a
 * large one. Callers hold the lock.
 */
final class BufferMemory {
    private final Lock lock;
    private final long limit;
    private final ArrayDeque<Condition> waiters = new ArrayDeque<>();
    private long used;

    BufferMemory(Lock lock, long limit) {
        this.lock = lock;
        this.limit = limit;
    }

    long used() {
        return used;
    }

    long available() {
        return limit - used;
    }

    void take(long bytes) {
        used += bytes;
    }

    void release(long bytes) {
        used -= bytes;
        wakeFirst();
    }

    boolean hasWaiters() {
        return !waiters.isEmpty();
    }

    Condition joinQueue() {
        Condition turn = lock.newCondition();
        waiters.add(turn);
        return turn;
    }

    boolean isFirst(Condition turn) {
        return turn.equals(waiters.peek());
    }

    void leaveQueue(Condition turn) {
        waiters.remove(turn);
        wakeFirst();
    }

    void wakeFirst() {
        if (!waiters.isEmpty()) {
            waiters.getFirst().signal();
        }
    }
}
