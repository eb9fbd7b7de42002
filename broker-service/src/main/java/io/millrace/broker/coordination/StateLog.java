package io.millrace.broker.coordination;

import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.base.Invariant;
import io.millrace.base.Loop;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.log.AppendResult;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.replication.HighWatermark;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.ErrorReason;
import java.io.IOException;
import java.lang.System.Logger;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One partition of an internal topic for one term of its leader. Requests are decided, written, and only then
 * applied and answered; those that wait behind a write share the next. One loop uses it.
 *
 * @param <I> the state
 * @param <R> its records
 * @param <D> the changes of one write
 */
public abstract class StateLog<I extends State<I, R>, R, D extends Changes<R>> {
    private static final Logger LOG = System.getLogger(StateLog.class.getName());
    private static final int MAX_WAITING = 20_000;
    private static final long MAX_WAIT_MS = 5_000;
    private static final long STALL_MS = 200;
    private static final long REREAD_MS = 1_000;
    private static final int REMEMBERED_CALLS = 4_096;

    private final Loop loop;
    private final Clock clock;
    private final Executor reader;
    private final I empty;
    private final Replica replica;
    private final HighWatermark term;
    private final String name;
    private final Deque<Request<D, ?>> waiting = new ArrayDeque<>();
    private final SequencedSet<Long> carriedOut = new LinkedHashSet<>();
    private final Runnable watcher;
    private I image;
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

    /** Decides a request. {@code isRepeat} says that an earlier attempt of the same call has been carried out. */
    public interface Decision<D, T> {
        T decide(D draft, boolean isRepeat);
    }

    private record Request<D extends Changes<?>, T>(
            long callId, Proof proof, Decision<D, T> decision, CompletableFuture<T> result, long atMs) {
        /** Returns what gives the answer. Even a refusal may rest on records that are yet to be committed. */
        Runnable decide(D draft, Set<Long> carriedOut, List<Long> added) {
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

    protected StateLog(Loop loop, Clock clock, Executor reader, Terms.Term term, I empty) {
        this.loop = loop;
        this.clock = clock;
        this.reader = reader;
        this.replica = term.replica();
        this.term = term.highWatermark();
        this.empty = empty;
        image = empty;
        name = "partition " + term.partition() + " of " + term.topic();
        watcher = () -> loop.execute(this::advance);
    }

    /** Routing tries these again, as it does for any partition, and then tells the caller of a coordinator. */
    public static MillraceException unavailable(String why) {
        return new MillraceException(ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE, why);
    }

    /** Reads a stored record, on a worker. Returns null for one that is to be passed over. */
    protected abstract @Nullable R decode(RecordCursor stored) throws IOException;

    /** Whether this broker knows enough else to decide on a state that it has read. */
    protected abstract boolean isReady(I loaded);

    /** The state has been read from the log, and requests are about to be decided. */
    protected abstract void loaded();

    protected abstract D draftOn(I committed);

    /** Adds what follows from all the requests of one write together. */
    protected void settle(D draft) {}

    /** Returns the changes as one batch, or throws why they cannot be stored. */
    protected abstract RecordBatch encode(D draft);

    /** Applies the records of a draft, which are now committed. */
    protected I apply(I before, D draft) {
        I next = before;
        for (R record : draft.records()) {
            next = next.apply(record);
        }
        return next;
    }

    protected abstract void replaced(I before, I after);

    /** The draft has been applied, and its requests are about to be answered. */
    protected abstract void committed(D draft);

    /** What is committed, as far as this broker knows. */
    public I image() {
        return image;
    }

    public boolean isCurrent() {
        return current;
    }

    public boolean isStalled() {
        return busy && clock.steadyMs() - writeBeganMs > STALL_MS;
    }

    /** When the last write that was committed began. No other broker was the coordinator then. */
    public long confirmedAtMs() {
        return confirmedAtMs;
    }

    /** For a request that may be carried out twice. The future completes on the loop. */
    public <T> CompletableFuture<T> submit(Proof proof, Function<D, T> decision) {
        return submit(0, proof, (draft, _) -> decision.apply(draft));
    }

    public <T> CompletableFuture<T> submit(long callId, Proof proof, Decision<D, T> decision) {
        if (closed || waiting.size() >= MAX_WAITING) {
            return CompletableFuture.failedFuture(refusal(closed ? "has another leader" : "has too much to do"));
        }
        Request<D, T> request = new Request<>(callId, proof, decision, new CompletableFuture<>(), clock.steadyMs());
        waiting.add(request);
        if (!scheduled) {
            scheduled = true;
            loop.execute(() -> {
                scheduled = false;
                advance();
            });
        }
        return request.result();
    }

    public void tick() {
        while (!waiting.isEmpty() && clock.steadyMs() - waiting.element().atMs() > MAX_WAIT_MS) {
            waiting.remove().result().completeExceptionally(refusal(current ? "is slow to commit" : obstacle));
        }
        advance();
    }

    public void close() {
        closed = true;
        current = false;
        term.unwatch(watcher);
        replace(empty);
        while (!waiting.isEmpty()) {
            waiting.remove().result().completeExceptionally(refusal("has another leader"));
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
        if (!term.isOpen() || clock.steadyMs() < rereadAtMs) {
            return;
        }
        if (!term.isSettled() || committed < log.endOffset()) {
            if (!term.watch(committed, watcher)) {
                watcher.run();
            }
        } else if (Math.max(appliedOffset, log.startOffset()) < committed) {
            read(log, Math.max(appliedOffset, log.startOffset()), committed);
        } else if (isReady(image)) {
            current = true;
            loaded();
        }
    }

    private void read(LogReader log, long from, long limit) {
        busy = true;
        I before = image;
        AtomicReference<@Nullable Replay<I>> replayed = new AtomicReference<>();
        loop.offload(
                reader,
                () -> replayed.set(Replay.of(before, this::replay, log, from, limit, term)),
                () -> {
                    busy = false;
                    if (!closed) {
                        Replay<I> replay = Invariant.present(replayed.get(), "replay");
                        replace(replay.image());
                        appliedOffset = replay.nextOffset();
                        advance();
                    }
                },
                failure -> {
                    busy = false;
                    rereadAtMs = clock.steadyMs() + REREAD_MS;
                    String problem = "cannot be read: " + failure.getMessage();
                    if (term.isOpen() && !problem.equals(obstacle)) {
                        LOG.log(Logger.Level.ERROR, "A coordinator is missing, as " + name + " " + problem);
                    }
                    obstacle = problem;
                });
    }

    private I replay(I before, RecordCursor stored) throws IOException {
        R record = decode(stored);
        return record == null ? before : before.apply(record);
    }

    private void decide() {
        D draft = draftOn(image);
        List<Request<D, ?>> requests = new ArrayList<>();
        List<Runnable> answers = new ArrayList<>();
        List<Long> calls = new ArrayList<>();
        while (!waiting.isEmpty() && !draft.isLarge()) {
            requests.add(waiting.remove());
            answers.add(requests.getLast().decide(draft, carriedOut, calls));
        }
        settle(draft);
        while (carriedOut.size() > REMEMBERED_CALLS + calls.size()) {
            carriedOut.removeFirst();
        }
        if (draft.puts() == 0 && requests.stream().allMatch(request -> request.proof() == Proof.NONE)) {
            answers.forEach(Runnable::run);
            return;
        }
        RecordBatch batch;
        try {
            batch = encode(draft);
        } catch (MillraceException tooLarge) {
            calls.forEach(carriedOut::remove);
            fail(requests, tooLarge);
            return;
        }
        busy = true;
        writeBeganMs = clock.steadyMs();
        replica.appendInTerm(
                term,
                batch,
                outcome -> loop.execute(() -> {
                    busy = false;
                    switch (outcome) {
                        case WriteOutcome.Written _ when closed -> fail(requests, refusal("has another leader"));
                        case WriteOutcome.Written(AppendResult.Stored stored) -> {
                            appliedOffset = stored.nextOffset();
                            confirmedAtMs = writeBeganMs;
                            replace(apply(image, draft));
                            committed(draft);
                            answers.forEach(Runnable::run);
                        }
                        case WriteOutcome.NotWritten(MillraceException why) -> {
                            calls.forEach(carriedOut::remove);
                            fail(requests, refusal("takes no writes: " + why.getMessage()));
                        }
                        case WriteOutcome.Unknown(MillraceException why) -> {
                            current = false;
                            obstacle = "has not committed its last write: " + why.getMessage();
                            fail(requests, refusal(obstacle));
                        }
                    }
                    advance();
                }));
    }

    private void replace(I next) {
        replaced(image, next);
        image = next;
    }

    private void fail(List<Request<D, ?>> requests, MillraceException why) {
        requests.forEach(request -> request.result().completeExceptionally(why));
    }

    private MillraceException refusal(String problem) {
        return unavailable(name + " " + problem);
    }
}
