package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import io.millrace.base.Loop;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.LogPolicy;
import io.millrace.broker.log.SegmentSpan;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Drops a replica's uploaded segments from its volume. The leader's word only tells it when to look: it drops nothing
 * that it has not just seen in the store itself, in its own epochs. It runs on the replica's loop.
 */
public final class Eviction {
    private static final LogPolicy KEEP_NOTHING = new LogPolicy(0, 0, 0, 0, false);
    // A listing may lag, but not for this many looks.
    private static final int MISSES_BEFORE_UPLOAD = 3;

    private final Tier tier;
    private final TierHost host;
    private final Log log;
    private final Retry retry;
    private @Nullable Transfer transfer;
    private long evictedBelow;
    private int misses;
    private boolean busy;
    private boolean ended;

    public Eviction(Tier tier, TierHost host) {
        this.tier = tier;
        this.host = host;
        log = host.log();
        retry = new Retry(tier, TierCounters.Operation.LIST);
    }

    public @Nullable MillraceException problem() {
        return retry.problem();
    }

    /** Whether it would soon make room on a disk that is low. */
    public boolean canMakeRoom(long uploadedOffset) {
        return retry.problem() == null && due(uploadedOffset, true) > log.startOffset();
    }

    /** Does what is due, given how far the leader has uploaded. Call it about once a second. */
    public void tend(long uploadedOffset, boolean diskIsLow) {
        long from = Math.max(log.startOffset(), evictedBelow);
        long due = due(uploadedOffset, diskIsLow);
        if (due <= from) {
            retry.reset();
        } else if (!busy && retry.isDue()) {
            busy = true;
            Coverage.find(tier, host, from, due, covered -> checked(covered, due, diskIsLow), this::failed);
        }
    }

    public void end() {
        ended = true;
        if (transfer != null) {
            transfer.cancel();
        }
    }

    /** Where the local log should start if all below {@code uploadedOffset} is in the store. */
    private long due(long uploadedOffset, boolean diskIsLow) {
        long limit = Math.min(uploadedOffset, log.committedOffset());
        if (limit <= log.startOffset()) {
            return 0;
        }
        TierPolicy policy = host.policy();
        long due = diskIsLow || policy.isEnabled()
                ? log.retainedStart(diskIsLow ? KEEP_NOTHING : policy.local(), limit)
                : 0;
        // Peers may have dropped the records that a repair would need, and the store has them sound.
        Damage damage = log.reader().firstDamage().orElse(null);
        return damage != null && damage.offset() < limit ? Math.max(due, Math.min(damage.nextReadable(), limit)) : due;
    }

    private void checked(long covered, long due, boolean diskIsLow) {
        busy = false;
        if (ended) {
            return;
        }
        evictedBelow = Math.max(evictedBelow, Math.min(due, due(covered, diskIsLow)));
        host.evictBelow(evictedBelow);
        if (covered >= due || covered < log.startOffset()) {
            misses = 0;
            retry.reset();
            return;
        }
        failed(new IOException("offset " + covered + " was uploaded, but is not there"));
        List<SegmentSpan> segments = log.reader().segmentsAbove(covered);
        if (++misses >= MISSES_BEFORE_UPLOAD
                && !segments.isEmpty()
                && segments.getFirst().nextOffset() <= host.stableOffset()) {
            misses = 0;
            uploadAgain(new Transfer(tier, host, log.reader().epochs(), covered, segments.getFirst()));
        }
    }

    /** The store has lost an object. This replica may hold the last copy, and could otherwise never drop another. */
    private void uploadAgain(Transfer again) {
        busy = true;
        transfer = again;
        Loop.BlockingWork upload = () -> {
            again.putBatches();
            again.putManifest();
        };
        Runnable done = () -> {
            busy = false;
            retry.reset();
        };
        host.loop().offload(tier.workers().uploads(), upload, done, this::failed);
    }

    private void failed(IOException failure) {
        busy = false;
        if (!ended) {
            retry.failed("confirm the uploads of " + host.name(), failure);
        }
    }
}
