package io.millrace.broker.replication;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;

/**
 * Bounds the bytes sent to one peer and not yet acknowledged. Replicas that are catching up may use only half, so
 * that they never hold up the ones that writes wait for. Safe for any thread.
 */
final class SendWindow {
    static final int BYTES = 16 << 20;
    static final int KEPT_BYTES = 4 << 20;

    // Waking all of them would cost each acknowledgement as much as there are partitions.
    private static final int WOKEN_AT_ONCE = 16;

    private final SequencedSet<Runnable> waitingInSync = new LinkedHashSet<>();
    private final SequencedSet<Runnable> waitingBehind = new LinkedHashSet<>();
    private long usedBytes;
    private long keptBytes;

    /** Takes room for {@link EarlyBatches}. That is apart from the window, so a silent follower holds up no other. */
    synchronized boolean tryKeep(int bytes) {
        if (keptBytes + bytes > KEPT_BYTES) {
            return false;
        }
        keptBytes += bytes;
        return true;
    }

    synchronized void forget(int kept) {
        keptBytes -= kept;
    }

    /** Takes {@code bytes} and returns true; or returns false, and runs {@code retry} after a release. */
    synchronized boolean tryTake(int bytes, boolean inSync, Runnable retry) {
        if (usedBytes >= (inSync ? BYTES : BYTES / 2)) {
            (inSync ? waitingInSync : waitingBehind).add(retry);
            return false;
        }
        usedBytes += bytes;
        return true;
    }

    /** Gives bytes back; a negative count corrects an estimate upwards. */
    void release(long bytes) {
        List<Runnable> woken = new ArrayList<>(0);
        synchronized (this) {
            usedBytes -= bytes;
            while (woken.size() < WOKEN_AT_ONCE && usedBytes < BYTES && !waitingInSync.isEmpty()) {
                woken.add(waitingInSync.removeFirst());
            }
            while (woken.size() < WOKEN_AT_ONCE && usedBytes < BYTES / 2 && !waitingBehind.isEmpty()) {
                woken.add(waitingBehind.removeFirst());
            }
        }
        woken.forEach(Runnable::run);
    }
}
