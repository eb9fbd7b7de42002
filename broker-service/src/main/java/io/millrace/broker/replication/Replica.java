package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.base.Loop;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.SegmentCopy;
import io.millrace.broker.tiering.ArchiveReader;
import io.millrace.broker.tiering.Resumption;
import io.millrace.broker.tiering.TierStatus;
import io.millrace.internal.v1.Enlisting;
import io.millrace.internal.v1.LeaderMessage;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.SessionId;
import io.millrace.internal.v1.Vote;
import io.millrace.v1.Acks;
import io.millrace.v1.ErrorReason;
import java.lang.System.Logger;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * This broker's copy of a partition, which takes the role that the metadata gives it. Any thread may call its public
 * methods; the work is done on its loop, the partition's one writer, in the order of the calls.
 */
public final class Replica {
    private static final Logger LOG = System.getLogger(Replica.class.getName());
    private static final long SURGERY_PATIENCE_MS = 1_000;

    private final ReplicaContext context;
    private final Traffic traffic;
    private final Repairs repairs;
    private final Compactor compactor;
    // Null during surgery on the log, and once it is closed.
    private @Nullable Role role;
    // An invitation that came before its epoch's metadata, or that the log is being corrected for.
    private @Nullable Delivery heldBack;
    private @Nullable MillraceException closing;
    private @Nullable Runnable closeAfterSurgery;
    private long surgeryBeganMs;
    private boolean resignedForRepair;
    private int resumedInEpoch = -1;
    private volatile long lag;
    private volatile int producerCount;
    private volatile boolean repairable;

    private record Delivery(LeaderMessage message, InboundStream stream) {}

    /** What a replica is made of, besides its log. */
    record Parts(String name, Path directory, Loop loop, Storage storage, Neighbourhood neighbours, Traffic traffic) {}

    /** It does nothing until {@link #start}. */
    Replica(Parts parts, Log log, Assignment assignment) {
        traffic = parts.traffic();
        ReplicaLog stored =
                new ReplicaLog(parts.name(), parts.directory(), log, parts.loop(), parts.storage(), this::review);
        context =
                new ReplicaContext(parts.name(), parts.loop(), parts.storage(), parts.neighbours(), stored, assignment);
        repairs = new Repairs(context);
        compactor = new Compactor(context);
        repairable = assignment.partition().getReplicasCount() > 1;
    }

    static MillraceException notLeader(String name) {
        return new MillraceException(
                ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE, "this broker does not lead " + name + " now; retry");
    }

    /** The log as it is now. Surgery replaces it, and closes the high watermark first. */
    public LogReader log() {
        return context.stored.reader();
    }

    /** The high watermark of the current term. A reader keeps the one that it began with, and checks it after a read. */
    public HighWatermark highWatermark() {
        return context.highWatermark;
    }

    /** The last stable offset in a term, as readers are told it: a transaction's first records may have been deleted. */
    public long stableOffset(HighWatermark term) {
        return Math.min(Math.max(term.stableOffset(), log().earliestOffset()), term.offset());
    }

    public Traffic traffic() {
        return traffic;
    }

    /** Why the partition takes no more writes here, if its storage has failed. */
    public Optional<MillraceException> failure() {
        return Optional.ofNullable(context.stored.failure());
    }

    /** For a leader, how many records its furthest follower lacked a moment ago. */
    public long lag() {
        return lag;
    }

    /** Whether there are peers from which damage could be mended. */
    public boolean isRepairable() {
        return repairable;
    }

    /** What reads the records below the local log, while this replica leads and has an object store. */
    public Optional<ArchiveReader> archive() {
        return Optional.ofNullable(context.tiers.reader());
    }

    /** How tiering stood a moment ago, if the topic has it on or once had. */
    public Optional<TierStatus> tierStatus() {
        return Optional.ofNullable(context.tiers.status());
    }

    boolean canMakeRoom() {
        return context.tiers.canMakeRoom();
    }

    /** Appends valid batches, all or none, and takes them over: their offsets are written into them. */
    public void append(List<RecordBatch> batches, Acks acks, Consumer<WriteOutcome> answer) {
        append(batches, acks, Enlisting.getDefaultInstance(), answer);
    }

    /** The same, where the batch may be transactional. A transaction's first waits for its coordinator's consent. */
    public void append(List<RecordBatch> batches, Acks acks, Enlisting enlisting, Consumer<WriteOutcome> answer) {
        context.loop.execute(() -> {
            if (closing == null && role instanceof Leader leader) {
                leader.append(new Leader.Write(batches, acks, enlisting, answer));
            } else {
                answer.accept(new WriteOutcome.NotWritten(refusal()));
            }
        });
    }

    /**
     * As {@link #append} with {@code ACKS_ALL}, but only in the term that {@code term} belongs to: for a writer that
     * decides from what the log holds, which another leader may have added to since.
     */
    public void appendInTerm(HighWatermark term, RecordBatch batch, Consumer<WriteOutcome> answer) {
        context.loop.execute(() -> {
            if (closing == null
                    && role instanceof Leader leader
                    && leader.highWatermark().equals(term)) {
                leader.append(new Leader.Write(List.of(batch), Acks.ACKS_ALL, Enlisting.getDefaultInstance(), answer));
            } else {
                answer.accept(new WriteOutcome.NotWritten(refusal()));
            }
        });
    }

    /** Durably deletes the records below an offset that is at most the high watermark, and gives the new start. */
    public CompletableFuture<Long> deleteBefore(long offset) {
        return asLeader((leader, start) -> leader.deleteBefore(offset, start));
    }

    /** Ends a transaction here, and completes once its marker is committed, now or at an earlier attempt. */
    public CompletableFuture<Boolean> mark(Marker marker) {
        return asLeader((leader, done) -> leader.participant().mark(marker, done));
    }

    /** Tells whether a transaction is open here, with its batches up to a sequence committed. */
    public CompletableFuture<Boolean> vote(Vote vote) {
        return asLeader((leader, holdsAll) -> leader.participant().vote(vote, holdsAll));
    }

    private <T> CompletableFuture<T> asLeader(BiConsumer<Leader, CompletableFuture<T>> work) {
        CompletableFuture<T> result = new CompletableFuture<>();
        context.loop.execute(() -> {
            if (closing == null && context.stored.failure() == null && role instanceof Leader leader) {
                work.accept(leader, result);
            } else {
                result.completeExceptionally(refusal());
            }
        });
        return result;
    }

    /**
     * Gives a peer sound batches from {@code offset} on, committed or not, or none. Logs that agree with the leader of
     * one epoch are prefixes of one another, so the peer may take them for its own.
     */
    CompletableFuture<ByteBuffer> readForRepair(int leaderEpoch, long offset, int maxBytes) {
        CompletableFuture<ByteBuffer> batches = new CompletableFuture<>();
        context.loop.execute(() -> {
            Role asked = role;
            if (asked != null && asked.agreesWithLeader() && context.assignment.leaderEpoch() == leaderEpoch) {
                // A truncation during the read ends the role.
                repairs.readForPeer(
                        offset, maxBytes, read -> batches.complete(asked.equals(role) ? read : ByteBuffer.allocate(0)));
            } else {
                batches.complete(ByteBuffer.allocate(0));
            }
        });
        return batches;
    }

    Loop loop() {
        return context.loop;
    }

    CompletableFuture<Boolean> start() {
        CompletableFuture<Boolean> started = new CompletableFuture<>();
        context.loop.execute(() -> {
            takeRole();
            started.complete(true);
        });
        return started;
    }

    void update(Assignment next) {
        context.loop.execute(() -> {
            Assignment before = context.assignment;
            if (next.metadataVersion() <= before.metadataVersion() || closing != null) {
                return;
            }
            context.assignment = next;
            repairable = next.partition().getReplicasCount() > 1;
            context.proposer.partitionIsAt(next.partition().getVersion());
            if (next.leaderEpoch() == before.leaderEpoch()) {
                review();
                return;
            }
            context.lastSession = 0;
            if (role != null) {
                endRole(notLeader(context.name));
                takeRole();
            }
        });
    }

    void deliver(LeaderMessage message, InboundStream stream) {
        context.loop.execute(() -> receive(new Delivery(message, stream)));
    }

    void streamClosed() {
        context.loop.execute(this::review);
    }

    /** How many producers the log remembered a moment ago. */
    int producerCount() {
        return producerCount;
    }

    /** Does what the passing of time calls for. Call it on the loop, about once a second. */
    void tend(int producerAllowance) {
        Role now = role;
        if (closing != null) {
            return;
        }
        context.proposer.repeat();
        if (now == null) {
            // The scan after surgery can take minutes, in which this replica would hold up every commit.
            if (context.nowMs() - surgeryBeganMs >= SURGERY_PATIENCE_MS) {
                context.withdraw();
            }
            return;
        }
        lag = now instanceof Leader leader ? leader.lag() : 0;
        if (context.stored.failure() == null) {
            producerCount = context.stored.log().expireProducers(producerAllowance);
            now.tend();
            repair(now);
            compactor.tend(now.equals(role) && !repairs.isUnderWay());
        }
        withdrawIfUnfit();
    }

    /** Flushes and closes the log, and tells whether everything in it is durable. Later requests get {@code why}. */
    CompletableFuture<Boolean> close(MillraceException why) {
        CompletableFuture<Boolean> durable = new CompletableFuture<>();
        context.loop.execute(() -> {
            closing = why;
            context.tiers.end(why);
            // A leader keeps its role through the last flush, which may yet commit what is waiting.
            if (role instanceof Follower) {
                endRole(why);
            } else if (role == null) {
                closeAfterSurgery = () -> closeLog(why, durable);
                return;
            }
            closeLog(why, durable);
        });
        return durable;
    }

    private void closeLog(MillraceException why, CompletableFuture<Boolean> durable) {
        compactor.stop(() -> context.stored.close(() -> {
            endRole(why);
            context.highWatermark = HighWatermark.closed(why);
            releaseHeldBack();
            durable.complete(context.stored.failure() == null);
        }));
    }

    private MillraceException refusal() {
        MillraceException why = closing != null ? closing : role instanceof Leader ? context.stored.failure() : null;
        return why != null ? why : notLeader(context.name);
    }

    private void takeRole() {
        boolean leads = context.assignment.partition().getLeader() == context.neighbours.self();
        if (leads && resumedInEpoch != context.assignment.leaderEpoch() && Resuming.isNeeded(context)) {
            role = new Resuming(context, this::resume);
            review();
        } else if (leads) {
            Leader leader = new Leader(context, traffic);
            role = leader;
            review();
            // After the review, so that a lone replica's readers never see a watermark that is about to jump.
            context.highWatermark = leader.highWatermark();
        } else {
            role = new Follower(context);
            review();
        }
        releaseHeldBack();
    }

    private void resume(Optional<Resumption> found) {
        if (closing != null) {
            return;
        }
        resumedInEpoch = context.assignment.leaderEpoch();
        if (found.isPresent()) {
            operate(found.get()::applyTo, 0);
        } else {
            endRole(notLeader(context.name));
            takeRole();
        }
    }

    private void endRole(MillraceException why) {
        context.tiers.end(why);
        Role ending = role;
        role = null;
        if (ending != null) {
            ending.end(why);
        }
    }

    private void review() {
        if (role != null) {
            role.review();
            withdrawIfUnfit();
        }
    }

    private void withdrawIfUnfit() {
        if (context.stored.isUnfit()) {
            context.withdraw();
        }
    }

    /** Checks the epoch before anything changes. */
    private void receive(Delivery delivery) {
        SessionId session = delivery.message().getSession();
        Assignment assignment = context.assignment;
        boolean isEarly = role == null || session.getLeaderEpoch() > assignment.leaderEpoch();
        if (closing == null && isEarly && delivery.message().hasInvitation()) {
            holdBack(delivery);
        } else if (role instanceof Follower follower
                && !context.stored.isUnfit()
                && session.getLeaderEpoch() == assignment.leaderEpoch()
                && delivery.stream().peer() == assignment.partition().getLeader()) {
            Follower.Correction correction = follower.receive(delivery.message(), delivery.stream());
            if (correction != null) {
                holdBack(delivery);
                operate(correction.surgery(), Math.min(context.stored.log().committedOffset(), correction.endOffset()));
            }
        } else {
            refuse(delivery);
        }
    }

    private void holdBack(Delivery delivery) {
        if (heldBack != null) {
            refuse(heldBack);
        }
        heldBack = delivery;
    }

    private void releaseHeldBack() {
        Delivery delivery = heldBack;
        heldBack = null;
        if (delivery != null) {
            receive(delivery);
        }
    }

    private void refuse(Delivery delivery) {
        delivery.stream().refuse(delivery.message().getSession(), "it cannot follow that leader now", context.loop);
    }

    private void operate(ReplicaLog.Surgery surgery, long committedAfter) {
        endRole(notLeader(context.name));
        surgeryBeganMs = context.nowMs();
        Runnable done = () -> {
            if (closeAfterSurgery != null) {
                closeAfterSurgery.run();
            } else {
                takeRole();
            }
        };
        compactor.stop(() -> context.stored.operate(
                surgery, context.assignment.leaderEpoch(), context.assignment.tiering() != null, committedAfter, done));
    }

    private void repair(Role now) {
        if (repairable && now.agreesWithLeader() && !compactor.isRunning()) {
            LogReader damaged = log();
            repairs.startIfDue(copy -> {
                // In another role, or after retention, the copy may no longer be this log's segment.
                if (now.equals(role) && closing == null && damaged.firstOffset() <= copy.originalBaseOffset()) {
                    install(now, copy);
                }
            });
        }
    }

    private void install(Role now, SegmentCopy copy) {
        // The scan that follows can take long, so a leader first tries to let another replica serve meanwhile.
        if (now instanceof Leader leader && !resignedForRepair && leader.resign()) {
            resignedForRepair = true;
            return;
        }
        resignedForRepair = false;
        LOG.log(
                Logger.Level.INFO,
                "Repairing " + context.name + " from offset " + copy.originalBaseOffset() + " from its peers");
        operate(log -> log.closeForSurgery().replace(copy), context.stored.log().committedOffset());
    }
}
