package io.millrace.broker.routing.write;

import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.cluster.ProducerIds;
import io.millrace.broker.replication.LocalState;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.broker.routing.Freshness;
import io.millrace.broker.routing.PeerLinks;
import io.millrace.broker.routing.Route;
import io.millrace.broker.routing.RoutingEnvironment;
import io.millrace.controller.image.PartitionId;
import io.millrace.v1.Acks;
import io.millrace.v1.Record;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Brings records to their partitions. Everything is checked first, so a refused request writes nothing. */
public final class Writes {
    /** How long a write is tried for, unless its caller leaves less time. */
    public static final long TIMEOUT_MS = 30_000;

    private static final long TICK_MS = 100;
    private static final int TICKS_TO_REVIEW = 10;
    // A queue outlasts short lulls, since each new one costs an epoch.
    private static final int TICKS_TO_RETIRE = 100;

    private final RoutingEnvironment environment;
    private final Replicas replicas;
    private final Freshness freshness;
    private final WriteQueue.Shared shared;
    // Only of partitions that were written to lately. Sorted, so that a simulation repeats itself.
    // Numbers are cheaper to compare than ids.
    private final ConcurrentMap<PartitionId, WriteQueue> queues = new ConcurrentSkipListMap<>(
            Comparator.comparingInt(PartitionId::index).thenComparing(PartitionId::topicId));
    private final AtomicBoolean ticking = new AtomicBoolean();
    private final AtomicInteger underWay = new AtomicInteger();
    private final CompletableFuture<Void> drained = new CompletableFuture<>();
    private volatile boolean draining;
    // Touched only on the loop.
    private long ticks;
    private boolean hasServed;

    public Writes(
            RoutingEnvironment environment,
            Replicas replicas,
            PeerLinks links,
            ProducerIds producerIds,
            Freshness freshness) {
        this.freshness = freshness;
        this.environment = environment;
        this.replicas = replicas;
        shared = new WriteQueue.Shared(
                environment, replicas, links, new ProducerStamps(environment.loop(), producerIds::next, this::wakeAll));
        links.whenReachedAgain(this::wakeAll);
    }

    public Freshness freshness() {
        return freshness;
    }

    /** Returns the topic to write to; {@code expectedId} may be empty. */
    public LocalTopic topic(String name, String expectedId) {
        return replicas.state().topic(name, expectedId);
    }

    /** Partitions and encodes plain records, or throws why they are refused. */
    public PlainWrites encode(LocalTopic topic, List<Record> records, OptionalInt partition) {
        return PlainWrites.encode(topic, records, partition, layoutOf(topic));
    }

    public PlainWrites.Layout layoutOf(LocalTopic topic) {
        int partitions = topic.slots().size();
        return new PlainWrites.Layout(
                partitions,
                environment.random().nextInt(partitions),
                topic.image().spec().getMaxBatchBytes(),
                environment.clock().wallMs());
    }

    /** Whether a write to this partition has to go to another broker. */
    public boolean isForwarded(LocalTopic topic, int partition) {
        return topic.image().partitions().get(partition).getLeader() != environment.brokerId();
    }

    /** As the other {@code append}, for as long as {@link #TIMEOUT_MS}. */
    public void append(LocalTopic topic, List<PartitionWrite> writes, Acks acks, Consumer<List<WriteOutcome>> answer) {
        append(topic, writes, acks, TIMEOUT_MS, answer);
    }

    /**
     * Takes the batches over and brings them to their partitions, which append in the order of these calls. Gives an
     * outcome for each batch, in the order of {@code writes}, on any thread.
     */
    public void append(
            LocalTopic topic,
            List<PartitionWrite> writes,
            Acks acks,
            long timeoutMs,
            Consumer<List<WriteOutcome>> answer) {
        long deadlineMs = environment.clock().steadyMs() + Math.min(timeoutMs, TIMEOUT_MS);
        int batches = 0;
        for (PartitionWrite write : writes) {
            batches += write.batches().size();
        }
        WriteOutcome[] outcomes = new WriteOutcome[batches];
        AtomicInteger missing = new AtomicInteger(batches);
        underWay.incrementAndGet();
        int next = 0;
        for (PartitionWrite write : writes) {
            List<PendingWrite> pending = new ArrayList<>(write.batches().size());
            for (RecordBatch batch : write.batches()) {
                int index = next++;
                pending.add(new PendingWrite(batch, write.enlisting(), acks, deadlineMs, outcome -> {
                    outcomes[index] = outcome;
                    if (missing.decrementAndGet() == 0) {
                        answer.accept(List.of(outcomes));
                        finished();
                    }
                }));
            }
            start(Route.of(replicas.state().image(), topic, write.partition(), environment.brokerId()), write, pending);
        }
    }

    /** Refuses new writes, and completes once those under way are answered. */
    public CompletableFuture<Void> drain() {
        underWay.incrementAndGet();
        draining = true;
        finished();
        return drained;
    }

    /** Call it on the loop. */
    public void metadataChanged() {
        if (!hasServed && replicas.state().isServing()) {
            hasServed = true;
            shared.stamps().fetchSpare();
        }
        wakeAll();
    }

    private void start(Route route, PartitionWrite write, List<PendingWrite> pending) {
        PartitionId id = route.id();
        if (draining) {
            PendingWrite.answerAll(pending, new WriteOutcome.NotWritten(LocalState.notServing()));
        } else if (route.isOnlyHere() && route.leader() == route.self() && isIdle(queues.get(id))) {
            appendAlone(route, write, pending);
        } else {
            WriteQueue queue = queueOf(route);
            while (!queue.add(pending)) {
                queues.remove(id, queue);
                queue = queueOf(route);
            }
            startTicking();
        }
    }

    private WriteQueue queueOf(Route route) {
        return queues.computeIfAbsent(route.id(), _ -> new WriteQueue(route, shared));
    }

    private static boolean isIdle(@Nullable WriteQueue queue) {
        return queue == null || queue.isEmpty();
    }

    /** With no other replica there is nobody to try again with, so the batches need no numbers. */
    private static void appendAlone(Route route, PartitionWrite write, List<PendingWrite> pending) {
        Replica replica;
        try {
            replica = route.replica();
        } catch (MillraceException why) {
            PendingWrite.answerAll(pending, new WriteOutcome.NotWritten(why));
            return;
        }
        replica.append(
                write.batches(),
                pending.getFirst().acks(),
                write.enlisting(),
                outcome -> PendingWrite.answerAll(pending, outcome));
    }

    private void finished() {
        if (underWay.decrementAndGet() == 0 && draining) {
            drained.complete(null);
        }
    }

    private void wakeAll() {
        queues.values().forEach(WriteQueue::wake);
    }

    private void startTicking() {
        if (!ticking.get() && ticking.compareAndSet(false, true)) {
            environment.loop().schedule(TICK_MS, this::tick);
        }
    }

    private void tick() {
        boolean retires = ++ticks % TICKS_TO_RETIRE == 0;
        boolean thorough = ticks % TICKS_TO_REVIEW == 0;
        long nowMs = environment.clock().steadyMs();
        queues.forEach((id, queue) -> {
            queue.expire(nowMs, thorough);
            if (retires && queue.retireIfIdle()) {
                queues.remove(id, queue);
            }
        });
        ticking.set(false);
        if (!queues.isEmpty()) {
            startTicking();
        }
    }
}
