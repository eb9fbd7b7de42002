package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.base.Invariant;
import io.millrace.base.Loop;
import io.millrace.broker.volume.Volume;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps this broker's replicas in step with the metadata: one image at a time, skipping to the newest. Any thread may
 * call it.
 */
public final class Replicas {
    private static final long TEND_MS = 1_000;

    private final Loop loop;
    private final Executor volumeWorker;
    private final VolumeReconciler reconciler;
    private final Consumer<IOException> fatal;
    private final OffsetWaiters awaitingVersion = new OffsetWaiters();
    private final List<Consumer<LocalState>> listeners = new ArrayList<>();
    // For each shard, whether it has yet to get round to the last sweep.
    private final Map<Loop, AtomicBoolean> tending = new LinkedHashMap<>();
    private volatile LocalState state = LocalState.NOT_SERVING;
    private volatile long appliedVersion;
    private ClusterImage wanted = ClusterImage.EMPTY;
    private boolean unfinished;
    private boolean working;
    private @Nullable CompletableFuture<Boolean> closed;

    /**
     * What the replicas run on.
     *
     * @param loop owns the state of this class
     * @param shards the loops among which partitions are spread
     * @param volumeWorker creates, recovers and removes logs
     * @param fatal told when the broker cannot go on
     */
    public record Environment(
            Loop loop, List<Loop> shards, Executor volumeWorker, Storage storage, Consumer<IOException> fatal) {}

    public Replicas(Environment environment, Volume volume) {
        loop = environment.loop();
        volumeWorker = environment.volumeWorker();
        fatal = environment.fatal();
        reconciler = new VolumeReconciler(volume, environment.storage(), environment.shards());
        environment.shards().forEach(shard -> tending.put(shard, new AtomicBoolean()));
    }

    public void start() {
        loop.execute(this::tend);
    }

    public LocalState state() {
        return state;
    }

    /** The newest metadata version whose removals are all done. */
    public long appliedVersion() {
        return appliedVersion;
    }

    /** Tells {@code listener} of the current state and of each later one, on the loop. */
    public void subscribe(Consumer<LocalState> listener) {
        loop.execute(() -> {
            listeners.add(listener);
            listener.accept(state);
        });
    }

    public void apply(ClusterImage image) {
        loop.execute(() -> {
            wanted = image;
            advance(false);
        });
    }

    /** Completes once {@link #state} has at least this metadata version. */
    public CompletableFuture<Void> whenAt(long version) {
        CompletableFuture<Void> reached = new CompletableFuture<>();
        loop.execute(() -> {
            awaitingVersion.add(version, () -> reached.complete(null), reached::completeExceptionally);
            answerWaiters();
        });
        return reached;
    }

    /** Closes every log, and tells whether all that they hold is durable. Call it once. */
    public CompletableFuture<Boolean> close() {
        CompletableFuture<Boolean> durable = new CompletableFuture<>();
        loop.execute(() -> {
            closed = durable;
            advance(false);
        });
        return durable;
    }

    private void advance(boolean retry) {
        if (working) {
            return;
        }
        CompletableFuture<Boolean> closing = closed;
        LocalState before = state;
        ClusterImage image = wanted;
        if (closing != null) {
            working = true;
            publish(LocalState.NOT_SERVING);
            boolean allOpen =
                    before.isServing() && before.topics().values().stream().allMatch(LocalTopic::isWhollyOpen);
            MillraceException stopping = LocalState.notServing();
            whenClosed(
                    before.replicas().map(replica -> replica.close(stopping)),
                    durable -> closing.complete(durable && allOpen));
        } else if (retry || image.version() > before.image().version()) {
            working = true;
            Stream<CompletableFuture<Boolean>> deleted = before.topics().values().stream()
                    .filter(topic -> !isLive(image.topics().get(topic.image().id())))
                    .flatMap(LocalTopic::closeAsDeleted);
            whenClosed(deleted, _ -> reconcile(before, image));
        }
    }

    private void reconcile(LocalState before, ClusterImage image) {
        AtomicReference<VolumeReconciler.@Nullable Result> outcome = new AtomicReference<>();
        loop.offload(
                volumeWorker,
                () -> outcome.set(reconciler.reconcile(before, image)),
                () -> {
                    VolumeReconciler.Result result = Invariant.present(outcome.get(), "result");
                    working = false;
                    unfinished = !result.complete();
                    if (result.purgesDone()) {
                        appliedVersion = image.version();
                    }
                    publish(result.state());
                    advance(false);
                },
                fatal);
    }

    private void publish(LocalState next) {
        state = next;
        listeners.forEach(listener -> listener.accept(next));
        answerWaiters();
    }

    private void answerWaiters() {
        awaitingVersion.releaseUpTo(state.image().version());
        if (closed != null) {
            awaitingVersion.failAll(LocalState.notServing());
        }
    }

    private void whenClosed(Stream<CompletableFuture<Boolean>> replicas, Consumer<Boolean> then) {
        List<CompletableFuture<Boolean>> closing = replicas.toList();
        var _ = CompletableFuture.allOf(closing.toArray(CompletableFuture[]::new))
                .thenRun(() -> loop.execute(() -> then.accept(closing.stream().allMatch(CompletableFuture::join))));
    }

    /** One timer for the whole broker, so that an idle partition has none. */
    private void tend() {
        if (closed != null) {
            return;
        }
        Map<Loop, List<Replica>> byShard = new LinkedHashMap<>();
        state.replicas()
                .forEach(replica -> byShard.computeIfAbsent(replica.loop(), _ -> new ArrayList<>())
                        .add(replica));
        byShard.forEach((shard, replicas) -> {
            AtomicBoolean queued = Invariant.present(tending.get(shard), "shard");
            if (queued.compareAndSet(false, true)) {
                shard.execute(() -> {
                    queued.set(false);
                    replicas.forEach(Replica::tend);
                });
            }
        });
        advance(unfinished);
        loop.schedule(TEND_MS, this::tend);
    }

    private static boolean isLive(@Nullable TopicImage topic) {
        return topic != null && topic.isLive();
    }
}
