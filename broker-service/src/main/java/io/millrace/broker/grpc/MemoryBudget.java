package io.millrace.broker.grpc;

import java.util.ArrayList;
import java.util.List;

/**
 * Counts bytes that calls hold, and makes new work wait while there are too many. A message's size is known only once
 * it is there, so the count can pass the limit by one message for each thread or stream that was let in.
 */
final class MemoryBudget {
    private final long limitBytes;
    private final List<Runnable> waiting = new ArrayList<>();
    private long usedBytes;

    MemoryBudget(long limitBytes) {
        this.limitBytes = limitBytes;
    }

    /** Returns true if there is room. Otherwise returns false, and runs {@code retry} once there has been some. */
    synchronized boolean hasRoomOrElse(Runnable retry) {
        if (usedBytes < limitBytes) {
            return true;
        }
        waiting.add(retry);
        return false;
    }

    synchronized boolean isTight() {
        return usedBytes >= limitBytes / 4;
    }

    synchronized void take(long bytes) {
        usedBytes += bytes;
    }

    /** Runs the retries of other calls, so the caller must not hold its own call's lock. */
    void release(long bytes) {
        List<Runnable> woken;
        synchronized (this) {
            usedBytes -= bytes;
            if (usedBytes >= limitBytes || waiting.isEmpty()) {
                return;
            }
            woken = List.copyOf(waiting);
            waiting.clear();
        }
        woken.forEach(Runnable::run);
    }
}
