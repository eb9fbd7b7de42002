package io.millrace.broker.coordination;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.base.Loop;
import io.millrace.broker.replication.HighWatermark;
import io.millrace.broker.replication.LocalState;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.Replicas;
import io.millrace.controller.image.TopicImage;
import java.util.Collection;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Runs a coordinator for each partition of an internal topic that this broker leads, for one term at a time. */
public final class Terms<C extends Terms.Holder> {
    private static final long TICK_MS = 200;

    private final String topicName;
    private final Loop loop;
    private final Replicas replicas;
    private final Function<Term, C> starter;
    private final Runnable ticked;
    private final SortedMap<Integer, C> running = new TreeMap<>();
    private boolean ticking;

    /** One partition for as long as this broker leads it without a break. */
    public record Term(String topic, int partition, Replica replica, HighWatermark highWatermark) {}

    /** The coordinator of one term. */
    public interface Holder {
        Term term();

        void tick();

        void close();
    }

    /** {@code ticked} runs after each round of ticks. */
    public Terms(String topicName, Loop loop, Replicas replicas, Function<Term, C> starter, Runnable ticked) {
        this.topicName = topicName;
        this.loop = loop;
        this.replicas = replicas;
        this.starter = starter;
        this.ticked = ticked;
    }

    /** Which partition holds a name. What is stored depends on it, so it never changes. */
    public static int partitionOf(String name, int partitions) {
        CRC32C hash = new CRC32C();
        hash.update(name.getBytes(UTF_8));
        return (int) (hash.getValue() % partitions);
    }

    public void start() {
        replicas.subscribe(_ -> loop.execute(this::startTicking));
    }

    /** Call it on the loop. */
    public Collection<C> running() {
        return running.values();
    }

    /** Answers only as the leader of exactly this epoch, so that no call outlives the term that it was meant for. */
    public <T> CompletableFuture<T> answer(int partition, int leaderEpoch, Function<C, CompletableFuture<T>> answer) {
        return CompletableFuture.completedFuture(partition)
                .thenComposeAsync(
                        _ -> {
                            C coordinator = review(partition);
                            if (coordinator == null
                                    || coordinator.term().highWatermark().leaderEpoch() != leaderEpoch) {
                                throw StateLog.unavailable("the coordinator is changing");
                            }
                            return answer.apply(coordinator);
                        },
                        loop);
    }

    private void startTicking() {
        if (!ticking && topic() != null) {
            ticking = true;
            tick();
        }
    }

    private void tick() {
        LocalTopic topic = topic();
        if (topic == null) {
            List.copyOf(running.keySet()).forEach(this::review);
            ticking = false;
            return;
        }
        for (int partition = 0; partition < topic.slots().size(); partition++) {
            C coordinator = review(partition);
            if (coordinator != null) {
                coordinator.tick();
            }
        }
        ticked.run();
        loop.schedule(TICK_MS, this::tick);
    }

    /** Returns the partition's coordinator for the current term, if this broker leads it. */
    private @Nullable C review(int partition) {
        C known = running.get(partition);
        if (known != null && known.term().highWatermark().isOpen()) {
            return known;
        }
        if (known != null) {
            running.remove(partition);
            known.close();
        }
        LocalTopic topic = topic();
        Replica replica = topic == null
                ? null
                : replicas.state().findReplica(topic.image().id(), partition);
        HighWatermark term = replica == null ? null : replica.highWatermark();
        if (replica == null || term == null || !term.isLeader() || !term.isOpen()) {
            return null;
        }
        C started = starter.apply(new Term(topicName, partition, replica, term));
        running.put(partition, started);
        return started;
    }

    private @Nullable LocalTopic topic() {
        LocalState state = replicas.state();
        TopicImage topic = state.image().findLive(topicName);
        return topic == null ? null : state.findLive(topic.id());
    }
}
