package io.millrace.broker.grpc;

import io.millrace.base.Loop;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;

/**
 * Bounds the fetch responses that one connection has not taken yet, and those of all connections together. Responses
 * shrink well before they stop, so that a client that neglects some of its streams can still read the others. When
 * the broker is full, the connections that have held the most for the longest are closed: a call's status would queue
 * behind its unread data, and a stream's reset behind a full socket.
 *
 * <p>This object's lock guards its shares and their {@link ReplyMemory}s too.
 */
final class ReplyBudget {
    static final int SMALL_REPLY_BYTES = 32 << 10;
    static final long GRACE_MS = 2_000;

    private static final long SWEEP_MS = 250;

    private final long connectionLimitBytes;
    private final long limitBytes;
    // What lies between the limit and this is for connections that hold next to nothing.
    private final long capBytes;
    private final Loop timers;
    private final LongSupplier monotonicMs;
    private final Set<Share> holding = new HashSet<>();
    private final Set<Share> waitingForBroker = new LinkedHashSet<>();
    private long usedBytes;
    private boolean sweepScheduled;

    ReplyBudget(long memoryBytes, Loop timers, LongSupplier monotonicMs) {
        connectionLimitBytes = Math.min(64 << 20, memoryBytes / 16);
        limitBytes = memoryBytes / 8 * 3;
        capBytes = memoryBytes / 2;
        this.timers = timers;
        this.monotonicMs = monotonicMs;
    }

    long nowMs() {
        return monotonicMs.getAsLong();
    }

    private void sweepSoon() {
        if (!sweepScheduled) {
            sweepScheduled = true;
            timers.schedule(SWEEP_MS, this::sweep);
        }
    }

    private void sweep() {
        List<Share> victims = new ArrayList<>();
        synchronized (this) {
            sweepScheduled = false;
            long nowMs = nowMs();
            long staying = usedBytes;
            List<Neglect> neglects = new ArrayList<>();
            for (Share share : holding) {
                long byteMs = share.neglectByteMs(nowMs);
                if (share.evicted) {
                    staying -= share.heldBytes;
                } else if (byteMs > 0) {
                    neglects.add(new Neglect(share, byteMs));
                }
            }
            neglects.sort(Comparator.comparingLong(Neglect::byteMs));
            while (staying > limitBytes / 4 * 3 && !neglects.isEmpty()) {
                Share victim = neglects.removeLast().share();
                victim.evicted = true;
                staying -= victim.heldBytes;
                victims.add(victim);
            }
            if (usedBytes >= limitBytes && !waitingForBroker.isEmpty()) {
                sweepSoon();
            }
        }
        victims.forEach(victim -> victim.link.close("it leaves fetch responses unread, and others need the memory"));
    }

    private record Neglect(Share share, long byteMs) {}

    /** One connection's part. The caller of each method holds the budget's lock. */
    final class Share {
        private final Connection.Link link;
        private final Set<ReplyMemory> holders = new HashSet<>();
        private final Set<ReplyMemory> waiters = new LinkedHashSet<>();
        private long heldBytes;
        private boolean evicted;

        Share(Connection.Link link) {
            this.link = link;
        }

        ReplyBudget budget() {
            return ReplyBudget.this;
        }

        boolean hasRoom() {
            return !isBlockedByItself() && usedBytes < (heldBytes < SMALL_REPLY_BYTES ? capBytes : limitBytes);
        }

        boolean isTight() {
            return heldBytes >= connectionLimitBytes / 4 || usedBytes >= limitBytes / 4;
        }

        void await(ReplyMemory waiter) {
            waiters.add(waiter);
            if (!isBlockedByItself()) {
                waitingForBroker.add(this);
                sweepSoon();
            }
        }

        void stopWaiting(ReplyMemory waiter) {
            if (waiters.remove(waiter) && waiters.isEmpty()) {
                waitingForBroker.remove(this);
            }
        }

        void take(ReplyMemory holder, long bytes) {
            holders.add(holder);
            holding.add(this);
            heldBytes += bytes;
            usedBytes += bytes;
            if (usedBytes >= limitBytes) {
                sweepSoon();
            }
        }

        /** Returns the retries to run once the lock is free. */
        List<Runnable> release(ReplyMemory holder, long bytes) {
            if (holder.heldBytes() == 0) {
                holders.remove(holder);
            }
            if (holders.isEmpty()) {
                holding.remove(this);
            }
            heldBytes -= bytes;
            usedBytes -= bytes;
            if (!waiters.isEmpty() && !isBlockedByItself()) {
                waitingForBroker.add(this);
            }
            if (waitingForBroker.isEmpty()) {
                return List.of();
            }
            List<Runnable> retries = new ArrayList<>();
            waitingForBroker.removeIf(share -> share.wakeIfRoom(retries));
            return retries;
        }

        private boolean wakeIfRoom(List<Runnable> retries) {
            if (!hasRoom()) {
                return false;
            }
            waiters.forEach(waiter -> retries.add(waiter.retry()));
            waiters.clear();
            return true;
        }

        private boolean isBlockedByItself() {
            return evicted || heldBytes >= connectionLimitBytes;
        }

        private long neglectByteMs(long nowMs) {
            return holders.stream()
                    .filter(holder -> nowMs - holder.heldSinceMs() >= GRACE_MS)
                    .mapToLong(holder -> holder.heldBytes() * (nowMs - holder.heldSinceMs()))
                    .sum();
        }
    }
}
