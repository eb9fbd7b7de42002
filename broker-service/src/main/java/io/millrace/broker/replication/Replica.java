package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.tiering.ArchiveReader;
import io.millrace.broker.tiering.TierStatus;
import io.millrace.internal.v1.Enlisting;
import io.millrace.internal.v1.LeaderMessage;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.Vote;
import io.millrace.v1.Acks;
import io.millrace.v1.ErrorReason;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * This broker's copy of a partition, which takes the role that the metadata gives it. Any thread may call its public
 * methods; the work is done on its loop, the partition's one writer, in the order of the calls.
 */
public final class Replica {
    private final ReplicaContext context;
    private final Traffic traffic;
    private final Roles roles;
    private final WakingLoop loop;
    private volatile boolean repairable;

    /** What a replica is made of, besides its log. */
    record Parts(
            String name, Path directory, Shard shard, Storage storage, Neighbourhood neighbours, Traffic traffic) {}

    /** Without a stack trace, which tells nothing here: each replica makes one whenever it changes its role. */
    private static final class NotLeaderException extends MillraceException {
        private static final long serialVersionUID = 1;

        NotLeaderException(String name) {
            super(ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE, "this broker does not lead " + name + " now; retry");
        }

        @Override
        public synchronized Throwable fillInStackTrace() {
            return this;
        }
    }

    /** It does nothing until {@link #start}. */
    Replica(Parts parts, Log log, Assignment assignment) {
        traffic = parts.traffic();
        loop = new WakingLoop(parts.shard());
        ReplicaLog stored = new ReplicaLog(parts.name(), parts.directory(), log, loop, parts.storage(), this::review);
        context = new ReplicaContext(parts.name(), loop, parts.storage(), parts.neighbours(), stored, assignment);
        roles = new Roles(context, traffic);
        repairable = assignment.isReplicated();
    }

    static MillraceException notLeader(String name) {
        return new NotLeaderException(name);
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
        return context.lag;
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

    /**
     * Appends valid batches, all or none, and takes them over: their offsets are written into them. A transaction's
     * first batch waits for its coordinator's consent.
     */
    public void append(List<RecordBatch> batches, Acks acks, Enlisting enlisting, Consumer<WriteOutcome> answer) {
        loop.execute(() -> {
            Leader leader = roles.leader();
            if (leader != null) {
                leader.append(new Leader.Write(batches, acks, enlisting, answer));
            } else {
                answer.accept(new WriteOutcome.NotWritten(roles.refusal()));
            }
        });
    }

    /**
     * As {@link #append} with {@code ACKS_ALL}, but only in the term that {@code term} belongs to: for a writer that
     * decides from what the log holds, which another leader may have added to since.
     */
    public void appendInTerm(HighWatermark term, RecordBatch batch, Consumer<WriteOutcome> answer) {
        loop.execute(() -> {
            Leader leader = roles.leader();
            if (leader != null && leader.highWatermark().equals(term)) {
                leader.append(new Leader.Write(List.of(batch), Acks.ACKS_ALL, Enlisting.getDefaultInstance(), answer));
            } else {
                answer.accept(new WriteOutcome.NotWritten(roles.refusal()));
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
        loop.execute(() -> {
            Leader leader = roles.leader();
            if (leader != null && context.stored.failure() == null) {
                work.accept(leader, result);
            } else {
                result.completeExceptionally(roles.refusal());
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
        loop.execute(() -> roles.readForRepair(leaderEpoch, offset, maxBytes, batches));
        return batches;
    }

    Shard shard() {
        return loop.shard();
    }

    CompletableFuture<Boolean> start() {
        CompletableFuture<Boolean> started = new CompletableFuture<>();
        loop.execute(() -> {
            roles.takeRole();
            started.complete(true);
        });
        return started;
    }

    void update(Assignment next) {
        loop.execute(() -> {
            roles.update(next);
            repairable = context.assignment.isReplicated();
        });
    }

    void deliver(LeaderMessage message, InboundStream stream) {
        loop.execute(() -> roles.deliver(message, stream));
    }

    void streamClosed(InboundStream stream) {
        // A session that opens meanwhile finds out in its first review.
        if (stream.equals(context.followed)) {
            loop.execute(this::review);
        }
    }

    /**
     * Does what the passing of time calls for. Call it on the shard, about once a second.
     *
     * @param evenAtRest false passes over a replica that had nothing under way, and has had no task since
     * @return how many producers the log remembers
     */
    int tend(int producerAllowance, long nowMs, boolean evenAtRest) {
        if (evenAtRest || !loop.restsAt(nowMs)) {
            loop.restUntil(roles.tend(producerAllowance));
        }
        return context.producerCount;
    }

    /** Flushes and closes the log, and tells whether everything in it is durable. Later requests get {@code why}. */
    CompletableFuture<Boolean> close(MillraceException why) {
        CompletableFuture<Boolean> durable = new CompletableFuture<>();
        loop.execute(() -> roles.close(why, durable));
        return durable;
    }

    private void review() {
        roles.review();
    }
}
