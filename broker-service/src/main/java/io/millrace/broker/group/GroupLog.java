package io.millrace.broker.group;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.api.Sizes;
import io.millrace.api.TopicNames;
import io.millrace.base.Invariant;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.AppendResult;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.replication.HighWatermark;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.WriteOutcome;
import java.lang.System.Logger;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One partition of {@code __consumer_offsets} for one term of its leader. Requests are decided, written, and only then
 * applied and answered; those that wait behind a write share the next.
 */
final class GroupLog {
    private static final Logger LOG = System.getLogger(GroupLog.class.getName());
    private static final int READ_BYTES = 1 << 20;
    private static final int MAX_WAITING = 20_000;
    private static final long MAX_WAIT_MS = 5_000;
    private static final long STALL_MS = 200;
    private static final long REREAD_MS = 1_000;
    private static final int REMEMBERED_CALLS = 4_096;

    private final Shared shared;
    private final Replica replica;
    private final HighWatermark term;
    private final String name;
    private final Listener listener;
    private final Deque<Request<?>> waiting = new ArrayDeque<>();
    private final SequencedSet<Long> carriedOut = new LinkedHashSet<>();
    private final Runnable watcher;
    private GroupsImage image = GroupsImage.EMPTY;
    private long appliedOffset;
    // Whether the image holds every record of the log, which it may not at first or after a write that failed.
    private boolean current;
    private boolean busy;
    private boolean scheduled;
    private boolean closed;
    private long writeBeganMs;
    private long confirmedAtMs = Long.MIN_VALUE;
    private long rereadAtMs = Long.MIN_VALUE;
    private String obstacle = "is loading";

    interface Listener {
        /** The image has been read from the log, and requests are about to be decided. */
        void loaded();

        /** These records have been applied. */
        void committed(List<GroupRecord> records);
    }

    /** How sure an answer has to be that no other broker has taken over. */
    enum Proof {
        NONE,
        /** Something is written, if only a barrier: a deposed leader can commit nothing. */
        WRITE
    }

    /** Decides a request. {@code isRepeat} says that an earlier attempt of the same call has been carried out. */
    interface Decision<T> {
        T decide(Draft draft, boolean isRepeat);
    }

    private record Request<T>(long callId, Proof proof, Decision<T> decision, CompletableFuture<T> result, long atMs) {
        /** Returns what gives the answer. Even a refusal may rest on records that are yet to be committed. */
        Runnable decide(Draft draft, Set<Long> carriedOut, List<Long> added) {
            int puts = draft.puts();
            try {
                T answer = decision.decide(draft, carriedOut.contains(callId));
                if (callId != 0 && carriedOut.add(callId)) {
                    added.add(callId);
                }
                return () -> result.complete(answer);
            } catch (MillraceException refusal) {
                Invariant.check(draft.puts() == puts, "a refused request leaves no records");
                return () -> result.completeExceptionally(refusal);
            }
        }
    }

    GroupLog(Shared shared, int partition, Replica replica, HighWatermark term, Listener listener) {
        this.shared = shared;
        this.replica = replica;
        this.term = term;
        this.listener = listener;
        name = "partition " + partition + " of " + TopicNames.CONSUMER_OFFSETS;
        watcher = () -> shared.loop.execute(this::advance);
    }

    /** What is committed, as far as this broker knows. */
    GroupsImage image() {
        return image;
    }

    boolean isCurrent() {
        return current;
    }

    boolean isStalled() {
        return busy && shared.clock.steadyMs() - writeBeganMs > STALL_MS;
    }

    /** When the last write that was committed began. No other broker was the coordinator then. */
    long confirmedAtMs() {
        return confirmedAtMs;
    }

    /** For a request that may be carried out twice. The future completes on the loop. */
    <T> CompletableFuture<T> submit(Proof proof, Function<Draft, T> decision) {
        return submit(0, proof, (draft, _) -> decision.apply(draft));
    }

    <T> CompletableFuture<T> submit(long callId, Proof proof, Decision<T> decision) {
        if (closed || waiting.size() >= MAX_WAITING) {
            return CompletableFuture.failedFuture(unavailable(closed ? "has another leader" : "has too much to do"));
        }
        Request<T> request = new Request<>(callId, proof, decision, new CompletableFuture<>(), shared.clock.steadyMs());
        waiting.add(request);
        if (!scheduled) {
            scheduled = true;
            shared.loop.execute(() -> {
                scheduled = false;
                advance();
            });
        }
        return request.result();
    }

    void tick() {
        while (!waiting.isEmpty() && shared.clock.steadyMs() - waiting.element().atMs() > MAX_WAIT_MS) {
            waiting.remove().result().completeExceptionally(unavailable(current ? "is slow to commit" : obstacle));
        }
        advance();
    }

    void close() {
        closed = true;
        current = false;
        term.unwatch(watcher);
        replace(GroupsImage.EMPTY);
        while (!waiting.isEmpty()) {
            waiting.remove().result().completeExceptionally(unavailable("has another leader"));
        }
    }

    private void advance() {
        if (!current && !busy && !closed) {
            catchUp();
        }
        while (current && !busy && !waiting.isEmpty()) {
            decide();
        }
    }

    /** Only this class appends, so once the watermark has reached the log's end nothing more can turn up. */
    private void catchUp() {
        long committed = term.offset();
        LogReader log = replica.log();
        if (!term.isOpen() || shared.clock.steadyMs() < rereadAtMs) {
            return;
        }
        if (!term.isSettled() || committed < log.endOffset()) {
            if (!term.watch(committed, watcher)) {
                watcher.run();
            }
        } else if (Math.max(appliedOffset, log.startOffset()) < committed) {
            read(log, Math.max(appliedOffset, log.startOffset()), committed);
        } else if (image.metadataVersion() <= shared.catalog().image().version()) {
            current = true;
            listener.loaded();
        }
    }

    private void read(LogReader log, long from, long limit) {
        busy = true;
        GroupsImage before = image;
        AtomicReference<@Nullable Replay> replayed = new AtomicReference<>();
        shared.loop.offload(
                shared.environment.reader(),
                () -> replayed.set(Replay.of(before, log, from, limit, READ_BYTES, term)),
                () -> {
                    busy = false;
                    if (!closed) {
                        Replay replay = Invariant.present(replayed.get(), "replay");
                        replace(replay.image());
                        appliedOffset = replay.nextOffset();
                        advance();
                    }
                },
                failure -> {
                    busy = false;
                    rereadAtMs = shared.clock.steadyMs() + REREAD_MS;
                    String problem = "cannot be read: " + failure.getMessage();
                    if (term.isOpen() && !problem.equals(obstacle)) {
                        LOG.log(Logger.Level.ERROR, "Some groups have no coordinator, as " + name + " " + problem);
                    }
                    obstacle = problem;
                });
    }

    private void decide() {
        Draft draft = shared.draftOn(image);
        List<Request<?>> requests = new ArrayList<>();
        List<Runnable> answers = new ArrayList<>();
        List<Long> calls = new ArrayList<>();
        while (!waiting.isEmpty() && !draft.isLarge()) {
            requests.add(waiting.remove());
            answers.add(requests.getLast().decide(draft, carriedOut, calls));
        }
        int rebalances = Rebalance.settle(draft);
        while (carriedOut.size() > REMEMBERED_CALLS + calls.size()) {
            carriedOut.removeFirst();
        }
        List<GroupRecord> records = draft.records();
        if (records.isEmpty() && requests.stream().allMatch(request -> request.proof() == Proof.NONE)) {
            answers.forEach(Runnable::run);
            return;
        }
        RecordBatch batch = GroupFormat.encode(records, draft.nowMs);
        if (batch == null) {
            calls.forEach(carriedOut::remove);
            fail(
                    requests,
                    GroupErrors.limit(
                            records.getLast().group(),
                            "the change would store more than " + Sizes.format(Limits.MAX_BATCH_BYTES)
                                    + " at once; give the group fewer partitions",
                            Limits.MAX_BATCH_BYTES));
            return;
        }
        busy = true;
        writeBeganMs = shared.clock.steadyMs();
        replica.appendInTerm(
                term,
                batch,
                outcome -> shared.loop.execute(() -> {
                    busy = false;
                    switch (outcome) {
                        case WriteOutcome.Written _ when closed -> fail(requests, unavailable("has another leader"));
                        case WriteOutcome.Written(AppendResult.Stored stored) -> {
                            appliedOffset = stored.nextOffset();
                            confirmedAtMs = writeBeganMs;
                            shared.rebalances.add(rebalances);
                            apply(records);
                            answers.forEach(Runnable::run);
                        }
                        case WriteOutcome.NotWritten(MillraceException why) -> {
                            calls.forEach(carriedOut::remove);
                            fail(requests, unavailable("takes no writes: " + why.getMessage()));
                        }
                        case WriteOutcome.Unknown(MillraceException why) -> {
                            current = false;
                            obstacle = "has not committed its last write: " + why.getMessage();
                            fail(requests, unavailable(obstacle));
                        }
                    }
                    advance();
                }));
    }

    private void apply(List<GroupRecord> records) {
        GroupsImage next = image;
        for (GroupRecord record : records) {
            next = next.apply(record);
            if (record instanceof GroupRecord.Offset && record.value() != null) {
                shared.commits.increment();
            }
        }
        replace(next);
        listener.committed(records);
    }

    private void replace(GroupsImage next) {
        shared.weight += next.weight() - image.weight();
        image = next;
    }

    private static void fail(List<Request<?>> requests, MillraceException why) {
        requests.forEach(request -> request.result().completeExceptionally(why));
    }

    private MillraceException unavailable(String problem) {
        return GroupErrors.unavailable(name + " " + problem);
    }
}
