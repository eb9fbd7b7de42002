package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.Log;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The offset below which readers may see a partition, and the readers that wait for it to move. Any thread may ask. */
public final class HighWatermark {
    private final Set<Runnable> watchers = new LinkedHashSet<>();
    private final Set<Runnable> stableWatchers = new LinkedHashSet<>();
    private final boolean leader;
    private final int leaderEpoch;
    private final long settlesAt;
    private volatile long offset;
    private volatile long stableOffset;
    // Set after both offsets, so that whoever sees it sees them.
    private volatile boolean settled;
    private volatile boolean established;
    private volatile @Nullable MillraceException closed;

    private HighWatermark(boolean leader, int leaderEpoch, long offset, long stableOffset, long settlesAt) {
        this.leader = leader;
        this.leaderEpoch = leaderEpoch;
        this.offset = offset;
        this.stableOffset = stableOffset;
        this.settlesAt = settlesAt;
        settled = offset >= settlesAt;
    }

    static HighWatermark ofLeader(int leaderEpoch, Log log, long epochStart) {
        return new HighWatermark(true, leaderEpoch, log.committedOffset(), log.stableOffset(), epochStart);
    }

    static HighWatermark ofFollower(int leaderEpoch, Log log) {
        return new HighWatermark(false, leaderEpoch, log.committedOffset(), log.stableOffset(), Long.MAX_VALUE);
    }

    static HighWatermark closed(MillraceException why) {
        HighWatermark none = new HighWatermark(false, -1, 0, 0, Long.MAX_VALUE);
        none.close(why);
        return none;
    }

    public boolean isLeader() {
        return leader;
    }

    public int leaderEpoch() {
        return leaderEpoch;
    }

    /**
     * Whether this is a leader's, and has reached the log end that it was elected with. Before that, an earlier leader
     * may have shown a higher one.
     */
    public boolean isSettled() {
        return settled;
    }

    /** Whether this is a leader's whose whole ISR has followed it, so that no later leader brings back what it lacks. */
    public boolean isEstablished() {
        return established;
    }

    public boolean isOpen() {
        return closed == null;
    }

    public long offset() {
        return offset;
    }

    /** As {@link Log#stableOffset}. It is never above what {@link #offset} returns afterwards. */
    public long stableOffset() {
        return stableOffset;
    }

    /** Throws why the replica no longer serves reads, if it has closed. */
    public void requireOpen() {
        MillraceException why = closed;
        if (why != null) {
            throw why;
        }
    }

    /**
     * Arranges for {@code watcher} to run once, when the watermark passes {@code seen} or the replica closes. It runs
     * on the replica's loop, so it must be quick. Returns false, and arranges nothing, if that has happened already.
     */
    public synchronized boolean watch(long seen, Runnable watcher) {
        if (closed != null || offset > seen) {
            return false;
        }
        watchers.add(watcher);
        return true;
    }

    /** As {@link #watch}, for the last stable offset. */
    public synchronized boolean watchStable(long seen, Runnable watcher) {
        if (closed != null || stableOffset > seen) {
            return false;
        }
        stableWatchers.add(watcher);
        return true;
    }

    public synchronized void unwatch(Runnable watcher) {
        watchers.remove(watcher);
        stableWatchers.remove(watcher);
    }

    void advanceWith(Log log) {
        established = leader;
        if (log.committedOffset() <= offset) {
            return;
        }
        boolean stableMoves = log.stableOffset() > stableOffset;
        offset = log.committedOffset();
        if (stableMoves) {
            stableOffset = log.stableOffset();
        }
        settled = offset >= settlesAt;
        wake(watchers);
        if (stableMoves) {
            wake(stableWatchers);
        }
    }

    void close(MillraceException why) {
        closed = why;
        wake(watchers);
        wake(stableWatchers);
    }

    private void wake(Set<Runnable> waiting) {
        List<Runnable> woken;
        synchronized (this) {
            if (waiting.isEmpty()) {
                return;
            }
            woken = List.copyOf(waiting);
            waiting.clear();
        }
        woken.forEach(Runnable::run);
    }
}
