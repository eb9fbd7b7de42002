package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.base.Invariant;
import io.millrace.base.Loop;
import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.SegmentSpan;
import io.millrace.broker.tiering.Archive;
import io.millrace.broker.tiering.ArchiveReader;
import io.millrace.broker.tiering.Coverage;
import io.millrace.broker.tiering.Eviction;
import io.millrace.broker.tiering.Tier;
import io.millrace.broker.tiering.TierHost;
import io.millrace.broker.tiering.TierPolicy;
import io.millrace.broker.tiering.TierStatus;
import io.millrace.v1.ErrorReason;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** A replica's part in tiering, which starts anew with each role. It runs on its loop, unless said otherwise. */
final class Tiers implements TierHost {
    private static final long BOUNDARY_PATIENCE_MS = 3_000;

    private final ReplicaContext replica;
    // Set while the replica leads.
    private @Nullable EpochHistory history;
    private @Nullable Archive archive;
    private @Nullable Eviction eviction;
    private long uploadedOffset;
    private volatile @Nullable ArchiveReader reader;
    private volatile @Nullable TierStatus status;
    private volatile boolean canMakeRoom;

    Tiers(ReplicaContext replica) {
        this.replica = replica;
    }

    /** Null unless the replica leads a tiered partition, and has a store. Any thread may ask. */
    @Nullable
    ArchiveReader reader() {
        return reader;
    }

    /** Null unless the partition is tiered. Any thread may ask. */
    @Nullable
    TierStatus status() {
        return status;
    }

    /** Whether uploaded segments would soon go if the disk were low. Any thread may ask. */
    boolean canMakeRoom() {
        return canMakeRoom;
    }

    /** How far the leader has found the log in the store. */
    long uploadedOffset() {
        return uploadedOffset;
    }

    void lead(EpochHistory withOwnEpoch) {
        history = withOwnEpoch;
        openArchive();
    }

    /** {@code replicatedStart} is as for {@link Archive#tend}. */
    void tendAsLeader(long replicatedStart) {
        openArchive();
        Archive own = archive;
        if (own != null) {
            own.tend(replicatedStart);
            uploadedOffset = Math.max(0, own.uploadedOffset());
        }
        evict(own == null ? TierStatus.UNKNOWN : own.status());
    }

    void tendAsFollower(long leadersUploadedOffset) {
        uploadedOffset = leadersUploadedOffset;
        evict(TierStatus.UNKNOWN);
    }

    /** For a replica that neither leads nor follows yet. */
    void report(@Nullable MillraceException problem) {
        status = TierStatus.UNKNOWN.orProblem(problem);
    }

    void end(MillraceException why) {
        if (archive != null) {
            archive.end(why);
        }
        if (eviction != null) {
            eviction.end();
        }
        history = null;
        archive = null;
        eviction = null;
        reader = null;
        status = status == null ? null : TierStatus.UNKNOWN;
        uploadedOffset = 0;
        canMakeRoom = false;
    }

    /**
     * Tells {@code then} where a leader's new copy on {@code broker} may begin, which is the start of a batch; or 0.
     * The old copy may be deleted next, so the store is asked afresh. If it is slow, the copy takes all that is local.
     */
    void findBoundary(int broker, LongConsumer then) {
        Tier tier = replica.storage.tier();
        Log log = log();
        long from = log.startOffset();
        if (tier == null
                || archive == null
                || !policy().isEnabled()
                || !sharesStoreWith(broker)
                || log.committedOffset() <= from) {
            then.accept(0);
            return;
        }
        CompletableFuture<Long> covered = new CompletableFuture<>();
        Coverage.find(tier, this, from, log.committedOffset(), covered::complete, _ -> covered.complete(from));
        replica.loop.schedule(BOUNDARY_PATIENCE_MS, () -> covered.complete(from));
        var _ = covered.thenAccept(uploaded -> replica.loop.execute(() -> {
            List<SegmentSpan> rest = log.reader().segmentsAbove(uploaded);
            long boundary = rest.isEmpty()
                    ? uploaded
                    : Math.min(uploaded, rest.getFirst().baseOffset());
            then.accept(uploaded > from ? boundary : 0);
        }));
    }

    boolean sharesStoreWith(int broker) {
        Tier tier = replica.storage.tier();
        return storeOf(broker).equals(tier == null ? "" : tier.name());
    }

    @Override
    public String name() {
        return replica.name;
    }

    @Override
    public Loop loop() {
        return replica.loop;
    }

    @Override
    public Log log() {
        return replica.stored.log();
    }

    @Override
    public TierPolicy policy() {
        return Invariant.present(replica.assignment.tiering(), "tiering");
    }

    @Override
    public long stableOffset() {
        return log().stableOffset();
    }

    @Override
    public boolean isStoreShared() {
        return disagreement(Invariant.present(replica.storage.tier(), "tier")) == null;
    }

    @Override
    public void flushUpTo(long offset) {
        replica.stored.flusher().flushUpTo(offset);
    }

    @Override
    public void expireBelow(long offset) {
        replica.stored.flusher().startLogAt(offset);
    }

    @Override
    public void evictBelow(long offset) {
        replica.stored.flusher().evictBelow(offset);
    }

    private void openArchive() {
        Tier tier = replica.storage.tier();
        if (archive == null && history != null && tier != null && replica.assignment.tiering() != null) {
            archive = new Archive(tier, this, history);
            reader = archive.reader();
        }
    }

    private void evict(TierStatus known) {
        Tier tier = replica.storage.tier();
        if (replica.assignment.tiering() == null) {
            return;
        }
        if (tier == null) {
            boolean needsStore = policy().isEnabled() || log().start().isTiered();
            report(needsStore ? Tier.missing(replica.neighbours.self()) : null);
            return;
        }
        if (eviction == null) {
            eviction = new Eviction(tier, this);
        }
        MillraceException disagreement = disagreement(tier);
        long evictable = disagreement == null ? uploadedOffset : 0;
        eviction.tend(evictable, replica.storage.space().isLow());
        canMakeRoom = eviction.canMakeRoom(evictable);
        status = known.orProblem(disagreement).orProblem(eviction.problem());
    }

    /** A replica with another store could not serve what the others have dropped, so nobody uploads or drops. */
    private @Nullable MillraceException disagreement(Tier tier) {
        for (int broker : replica.assignment.partition().getReplicasList()) {
            if (broker != replica.neighbours.self()
                    && !replica.neighbours.link(broker).peer().getFenced()
                    && !sharesStoreWith(broker)) {
                String theirs = storeOf(broker);
                return new MillraceException(
                        ErrorReason.ERROR_REASON_STORE_UNAVAILABLE,
                        "broker " + replica.neighbours.self() + " tiers to " + tier.name() + ", but broker " + broker
                                + (theirs.isEmpty() ? " has no object store" : " to " + theirs)
                                + "; segments stay on the volumes until all brokers have the same store");
            }
        }
        return null;
    }

    private String storeOf(int broker) {
        return replica.neighbours.link(broker).peer().getStore();
    }
}
