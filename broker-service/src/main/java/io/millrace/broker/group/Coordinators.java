package io.millrace.broker.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.api.TopicNames;
import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.broker.replication.HighWatermark;
import io.millrace.broker.replication.LocalState;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.Replicas;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.GroupAnswer;
import io.millrace.internal.v1.GroupCall;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Runs a coordinator for each partition of {@code __consumer_offsets} that this broker leads. Any thread may call it. */
public final class Coordinators {
    private static final long TICK_MS = 200;

    private final Shared shared;
    private final LagSurvey survey;
    private final SortedMap<Integer, Coordinator> running = new TreeMap<>();
    private boolean ticking;

    /**
     * What coordinators run on.
     *
     * @param reader reads their logs
     */
    public record Environment(Loop loop, Clock clock, Executor reader, Settings settings) {}

    /**
     * What an operator may choose.
     *
     * @param retentionMs how long a group without members or applied settings is kept
     * @param memoryBytes how much heap the groups of this broker may take before new ones are refused
     */
    public record Settings(long retentionMs, long memoryBytes) {}

    /** One group as last measured. A topic with a partition whose lag is unknown is left out. */
    public record Reading(String group, int members, Map<String, Long> lagByTopic) {}

    public Coordinators(Environment environment, Replicas replicas, LogEnds logEnds) {
        shared = new Shared(environment, replicas, logEnds);
        survey = new LagSurvey(
                shared,
                () -> running.values().stream()
                        .flatMap(each -> each.groups().stream())
                        .toList());
        replicas.subscribe(_ -> shared.loop.execute(this::startTicking));
    }

    /** Which partition holds a group. Stored groups depend on it, so it never changes. */
    public static int partitionOf(String group, int partitions) {
        CRC32C hash = new CRC32C();
        hash.update(group.getBytes(UTF_8));
        return (int) (hash.getValue() % partitions);
    }

    /** Answers only as the leader of exactly this epoch, so that no call outlives the term that it was meant for. */
    public CompletableFuture<GroupAnswer.Builder> answer(int partition, int leaderEpoch, GroupCall call) {
        return CompletableFuture.completedFuture(call)
                .thenComposeAsync(
                        _ -> {
                            Coordinator coordinator = review(partition);
                            if (coordinator == null || coordinator.term().leaderEpoch() != leaderEpoch) {
                                throw GroupErrors.unavailable("the coordinator is changing");
                            }
                            return coordinator.answer(call);
                        },
                        shared.loop);
    }

    /** Tells {@code listener} of this broker's groups every few seconds, on the loop. */
    public void subscribe(Consumer<List<Reading>> listener) {
        shared.loop.execute(() -> survey.subscribe(listener));
    }

    /** How many offsets have been stored here. */
    public LongAdder commits() {
        return shared.commits;
    }

    /** How often a group's partitions have been shared out otherwise than before. */
    public LongAdder rebalances() {
        return shared.rebalances;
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
            Coordinator coordinator = review(partition);
            if (coordinator != null) {
                coordinator.tick();
            }
        }
        survey.tick();
        shared.loop.schedule(TICK_MS, this::tick);
    }

    /** Returns the partition's coordinator for the current term, if this broker leads it. */
    private @Nullable Coordinator review(int partition) {
        Coordinator known = running.get(partition);
        if (known != null && known.term().isOpen()) {
            return known;
        }
        if (known != null) {
            running.remove(partition);
            known.close();
        }
        LocalTopic topic = topic();
        Replica replica = topic == null
                ? null
                : shared.replicas.state().findReplica(topic.image().id(), partition);
        HighWatermark term = replica == null ? null : replica.highWatermark();
        if (replica == null || term == null || !term.isLeader() || !term.isOpen()) {
            return null;
        }
        Coordinator started = new Coordinator(shared, partition, replica, term, survey);
        running.put(partition, started);
        return started;
    }

    private @Nullable LocalTopic topic() {
        LocalState state = shared.replicas.state();
        TopicImage topic = state.image().findLive(TopicNames.CONSUMER_OFFSETS);
        return topic == null ? null : state.findLive(topic.id());
    }
}
