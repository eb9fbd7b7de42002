package io.millrace.client;

import io.millrace.api.MillraceException;
import io.millrace.v1.AssignedPartition;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.OnOutOfRange;
import io.millrace.v1.Skip;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The polling side of a group consumer: it tells the listener of each change, fetches what the member holds, and hands
 * records out while it may. One thread uses it at a time.
 */
final class GroupFeed {
    private final Membership membership;
    private final Claims claims;
    private final GroupFetcher fetcher;
    private final PartitionListener listener;

    /** The claims that the listener takes to be the member's. */
    private final Set<Claim> announced = new LinkedHashSet<>();
    /** Those that it was told are revoked, until they end. */
    private final Set<Claim> draining = new LinkedHashSet<>();

    private long seenVersion;
    private boolean rewindIsDue;

    GroupFeed(Membership membership, GroupFetcher fetcher, PartitionListener listener) {
        this.membership = membership;
        this.claims = membership.claims;
        this.fetcher = fetcher;
        this.listener = listener;
    }

    /** Does one step. Returns when to do the next if this one added no record, unless something wakes the consumer. */
    long step(List<ConsumerRecord> records, int most) {
        boolean isCurrent;
        synchronized (claims) {
            long now = Nanos.now();
            if (rewindIsDue) {
                rewind();
            }
            isCurrent = seenVersion == claims.version();
            if (isCurrent) {
                membership.polled(now);
                if (fetcher.ready.isEmpty()) {
                    noteProgress();
                }
                if (!membership.mayHandOut(now)) {
                    return Long.MAX_VALUE;
                }
                while (records.size() < most && !fetcher.ready.isEmpty()) {
                    ConsumerRecord record = fetcher.ready.removeFirst();
                    Objects.requireNonNull(record.source.claim).handOut(record);
                    records.add(record);
                }
            }
        }
        if (!isCurrent) {
            catchUp(false);
            return 0;
        }
        return records.isEmpty() ? fetch() : 0;
    }

    /** Puts the record that was handed out last back, to come first again. */
    void takeBack(ConsumerRecord record) {
        synchronized (claims) {
            Objects.requireNonNull(record.source.claim).takeBack();
        }
        fetcher.ready.addFirst(record);
    }

    /** Makes all that is handed out and not done come again. Any thread may call it. */
    void rewindAtNextStep() {
        synchronized (claims) {
            rewindIsDue = true;
        }
    }

    /** Stops fetching, and tells the listener that all partitions go. */
    void close() {
        fetcher.follow(List.of());
        catchUp(true);
    }

    private void rewind() {
        rewindIsDue = false;
        for (Claim claim : claims.all()) {
            claim.rewind();
            claims.changed(claim);
        }
        // Catching up makes the fetcher follow the new positions.
        seenVersion = -1;
    }

    private long fetch() {
        GroupFetcher.OutOfRange obstacle = fetcher.fill();
        if (obstacle != null) {
            skip(obstacle.claim(), obstacle.cause());
            return 0;
        }
        if (!fetcher.ready.isEmpty()) {
            return 0;
        }
        synchronized (claims) {
            noteProgress();
        }
        return fetcher.nextTimerAt();
    }

    private void noteProgress() {
        fetcher.takeMoved(claim -> {
            claim.caughtUpWithReading();
            claims.changed(claim);
        });
    }

    private void skip(Claim claim, MillraceException cause) {
        OnOutOfRange policy;
        synchronized (claims) {
            policy = membership.latest().getOnOutOfRange();
        }
        if (policy == OnOutOfRange.ON_OUT_OF_RANGE_FAIL) {
            throw cause;
        }
        // The high watermark can lie inside an open transaction.
        String latest = fetcher.readsCommitted() ? "last_stable_offset" : "high_watermark";
        String end = policy == OnOutOfRange.ON_OUT_OF_RANGE_LATEST ? latest : "log_start_offset";
        boolean diverged = cause.reason() == ErrorReason.ERROR_REASON_LOG_DIVERGED;
        long from = claim.reading.offset;
        long to = GroupFetcher.number(cause, diverged ? "diverged_at" : end);
        listener.onSkipped(
                claim.assigned,
                Skip.newBuilder()
                        .setFromOffset(from)
                        .setToOffset(to)
                        .setCause(cause.toError())
                        .build());
        synchronized (claims) {
            if (to >= from) {
                claim.reading.offset = to;
                claim.reading.leaderEpoch = ReaderPosition.NO_LEADER_EPOCH;
            } else {
                claim.goBackTo(to);
                claims.changed(claim);
            }
        }
        fetcher.restart(claim);
    }

    /** Each kind of news is noted before the listener hears it, so that one that throws is not told twice. */
    private void catchUp(boolean closing) {
        long version;
        List<Claim> lost = new ArrayList<>();
        List<Claim> revoked = new ArrayList<>();
        List<Claim> active = new ArrayList<>();
        boolean paused;
        synchronized (claims) {
            version = claims.version();
            paused = membership.latest().getPaused();
            draining.removeIf(claim -> claim.ended && claim.isDrained());
            Stream.concat(announced.stream(), draining.stream())
                    .filter(claim -> claim.ended)
                    .forEach(lost::add);
            for (Claim claim : claims.all()) {
                if (!claim.revoking && !closing) {
                    active.add(claim);
                } else if (announced.contains(claim)) {
                    revoked.add(claim);
                }
            }
        }
        fetcher.follow(paused ? List.of() : active);
        lost.forEach(announced::remove);
        lost.forEach(draining::remove);
        tell(listener::onLost, lost.stream().map(claim -> claim.assigned).toList());
        revoke(revoked);
        announce(active);
        seenVersion = version;
    }

    private void revoke(List<Claim> revoked) {
        revoked.forEach(announced::remove);
        draining.addAll(revoked);
        try {
            tell(
                    listener::onRevoked,
                    revoked.stream().map(claim -> claim.assigned).toList());
        } finally {
            synchronized (claims) {
                for (Claim claim : revoked) {
                    claim.inUse = false;
                    claims.changed(claim);
                }
            }
        }
    }

    private void announce(List<Claim> active) {
        List<AssignedPartition> added = new ArrayList<>();
        synchronized (claims) {
            for (Claim claim : active) {
                if (announced.add(claim)) {
                    draining.remove(claim);
                    claim.inUse = true;
                    added.add(claim.assigned.toBuilder()
                            .setOffset(claim.stored().offset())
                            .build());
                }
            }
        }
        tell(listener::onAssigned, List.copyOf(added));
    }

    private static void tell(Consumer<List<AssignedPartition>> method, List<AssignedPartition> partitions) {
        if (!partitions.isEmpty()) {
            method.accept(partitions);
        }
    }
}
