package io.millrace.broker.routing;

import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.replication.LocalState;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.tiering.TierStatus;
import io.millrace.internal.v1.EpochStart;
import java.util.Optional;
import java.util.OptionalLong;

/** What this broker can tell of a partition at once, for a door whose clients find the right broker themselves. */
public final class Landmarks {
    private final Route route;

    /** The latest leader epoch up to a given one that the log has had, and the offset after its records. */
    public record EpochEnd(int leaderEpoch, long offset) {}

    /** Throws if the topic has no such partition. */
    public Landmarks(LocalState state, LocalTopic topic, int partition, int brokerId) {
        route = Route.of(state.image(), topic, partition, brokerId);
    }

    public int leaderEpoch() {
        return route.epoch();
    }

    public boolean isLedHere() {
        return route.leader() == route.self();
    }

    /** Whether this broker leads the partition, or has a replica that is in sync. */
    public boolean isReadableHere() {
        return route.leader() != Route.NOBODY && route.isReadable(route.self());
    }

    /** The broker that serves a reader in {@code rack}, which may be empty. */
    public int readerFor(String rack) {
        return route.reader(rack);
    }

    /** Whether enough replicas are in sync to commit a write. */
    public boolean canCommit() {
        return route.placement().getIsrCount()
                >= Math.min(
                        route.topic().image().spec().getMinInSyncReplicas(),
                        route.placement().getReplicasCount());
    }

    /** This and the methods below throw if the broker has no replica that serves. */
    public long earliestOffset() {
        return log().earliestOffset();
    }

    /** The first offset that is on this broker's volume. */
    public long localStartOffset() {
        return Math.max(log().startOffset(), log().earliestOffset());
    }

    /** Where the records in the object store end, if there are any. */
    public OptionalLong uploadedOffset() {
        long offset = route.replica().tierStatus().orElse(TierStatus.UNKNOWN).uploadedOffset();
        return offset > earliestOffset() ? OptionalLong.of(offset) : OptionalLong.empty();
    }

    /** The epoch that wrote a record, or that will write the next; {@link EpochHistory#NO_EPOCH} if it is forgotten. */
    public int epochAt(long offset) {
        return offset >= log().endOffset() ? route.epoch() : log().epochs().epochAt(offset);
    }

    /** Empty for an epoch that the partition has not reached. Only a leader answers. */
    public Optional<EpochEnd> endOf(int leaderEpoch) {
        ReplicaReader reader = new ReplicaReader(route);
        // The end is taken first: the current epoch may write its first record at any moment.
        long logEnd = log().endOffset();
        EpochHistory history = log().epochs();
        if (!reader.leads() || !reader.highWatermark().isOpen()) {
            throw route.errors().notLeader();
        }
        if (leaderEpoch < 0 || leaderEpoch > route.epoch()) {
            return Optional.empty();
        }
        int known = history.starts().stream()
                .mapToInt(EpochStart::getLeaderEpoch)
                .filter(epoch -> epoch <= leaderEpoch && leaderEpoch < route.epoch())
                .max()
                .orElse(leaderEpoch);
        return Optional.of(new EpochEnd(known, history.endOf(leaderEpoch).orElse(logEnd)));
    }

    private LogReader log() {
        return route.replica().log();
    }
}
