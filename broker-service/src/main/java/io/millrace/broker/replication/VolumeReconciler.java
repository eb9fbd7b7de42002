package io.millrace.broker.replication;

import io.millrace.api.Text;
import io.millrace.base.NewerFormatException;
import io.millrace.broker.volume.Volume;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TopicState;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Makes the volume match an image: removes purged topics and moved replicas, and creates and opens logs. It blocks. */
final class VolumeReconciler {
    private static final Logger LOG = System.getLogger(VolumeReconciler.class.getName());

    private final Volume volume;
    private final Storage storage;
    private final Neighbourhood neighbours;
    private final LogOpener opener;
    private final Set<String> purged = new HashSet<>();
    private String lastProblem = "";

    /**
     * What a round achieved.
     *
     * @param opened the new replicas, which have yet to be started
     * @param purgesDone whether every purged topic is durably gone
     * @param complete whether nothing is left to try again
     */
    record Result(LocalState state, List<Replica> opened, boolean purgesDone, boolean complete) {}

    /** A topic whose logs are being opened. */
    private record Opening(
            TopicImage topic, @Nullable LocalTopic known, Traffic traffic, List<CompletableFuture<Slot>> slots) {}

    VolumeReconciler(Replicas.Environment environment, List<Shard> shards, Volume volume, Neighbourhood neighbours) {
        this.volume = volume;
        this.neighbours = neighbours;
        storage = environment.storage();
        opener = new LogOpener(environment, shards, volume, neighbours);
    }

    /** Whether going from one image to the next changes more than leaders, ISRs and brokers. It does not block. */
    boolean needsDisk(ClusterImage before, ClusterImage image) {
        if (before.clusterId().isEmpty()
                || before.topics().values().stream()
                        .anyMatch(topic -> topic.isOpen() && !image.topics().containsKey(topic.id()))) {
            return true;
        }
        for (TopicImage topic : image.topics().values()) {
            TopicImage known = before.topics().get(topic.id());
            if (known == null || !known.record().equals(topic.record())) {
                return true;
            }
            if (!known.equals(topic)
                    && topic.partitions().stream().anyMatch(partition -> holds(partition) != held(known, partition))) {
                return true;
            }
        }
        return false;
    }

    /**
     * Does one round. The replicas that the image takes from this broker must have closed.
     *
     * @throws IOException if the broker cannot go on
     */
    Result reconcile(LocalState before, ClusterImage image) throws IOException {
        volume.joinCluster(image.clusterId());
        if (!before.isServing()) {
            for (Path unknown : volume.unknownDirectories(image)) {
                LOG.log(
                        Logger.Level.WARNING,
                        "Keeping " + Text.escape(unknown.toString()) + ", which belongs to no known topic");
            }
            setAsideForeignLogs(image);
        }
        boolean purgesDone = purge(image);
        Map<String, LocalTopic> topics = new TreeMap<>();
        List<Opening> openings = new ArrayList<>();
        boolean allArranged = true;
        for (TopicImage topic : image.topics().values()) {
            LocalTopic known = before.topics().get(topic.id());
            if (known != null
                    && known.image().equals(topic)
                    && known.isWhollyOpen()
                    && topic.equals(volume.storedImage().topics().get(topic.id()))) {
                topics.put(topic.id(), known);
            } else if (topic.state() != TopicState.TOPIC_STATE_PURGED) {
                // Also in the trash, where a topic can land before this broker ever saw it live.
                IOException problem = arrange(image, topic, !before.isServing());
                allArranged &= problem == null;
                if (topic.isOpen()) {
                    openings.add(open(image, topic, known, problem));
                }
            }
        }
        List<Replica> replicas = new ArrayList<>();
        boolean allOpen = true;
        for (Opening opening : openings) {
            LocalTopic local = await(opening, replicas);
            allOpen &= local.isWhollyOpen();
            topics.put(local.image().id(), local);
        }
        boolean stored = allArranged && store(image);
        if (!stored && foreignLogs(image).replacesAny()) {
            // The next start would take the new logs for foreign ones too.
            throw new IOException(
                    "cannot go on after a recovery until the volume takes the new metadata; free space or repair it. "
                            + lastProblem);
        }
        LocalState state = new LocalState(image, Collections.unmodifiableMap(new LinkedHashMap<>(topics)));
        return new Result(state, replicas, purgesDone, purgesDone && stored && allOpen);
    }

    boolean holds(PartitionRecord partition) {
        return partition.getReplicasList().contains(neighbours.self());
    }

    private boolean held(@Nullable TopicImage earlier, PartitionRecord partition) {
        return earlier != null
                && partition.getPartition() < earlier.partitions().size()
                && holds(earlier.partitions().get(partition.getPartition()));
    }

    /** Whether the partition may start empty here: it is new to this volume, or the controller knows of the loss. */
    private boolean mayCreate(ClusterImage image, PartitionRecord partition) {
        return !held(volume.storedImage().topics().get(partition.getTopicId()), partition)
                || partition.getEmptiedList().contains(neighbours.self())
                || foreignLogs(image).isReplaced(partition);
    }

    private ForeignLogs foreignLogs(ClusterImage image) {
        return new ForeignLogs(neighbours.self(), volume.storedImage(), image);
    }

    private void setAsideForeignLogs(ClusterImage image) throws IOException {
        ForeignLogs foreign = foreignLogs(image);
        if (!foreign.followsRecovery()) {
            return;
        }
        for (TopicImage topic : image.topics().values()) {
            for (int partition : volume.partitionsOf(topic.id())) {
                if (foreign.contains(topic, partition)) {
                    volume.setAside(topic.id(), partition, foreign.version());
                }
            }
        }
    }

    private boolean purge(ClusterImage image) {
        purged.retainAll(image.topics().keySet());
        boolean done = true;
        for (TopicImage topic : image.topics().values()) {
            if (topic.state() == TopicState.TOPIC_STATE_PURGED && !purged.contains(topic.id())) {
                try {
                    volume.purge(topic.id());
                    purged.add(topic.id());
                    storage.space().forget();
                    LOG.log(
                            Logger.Level.INFO,
                            "Removed the data of deleted topic " + topic.name() + " (" + topic.id() + ")");
                } catch (IOException e) {
                    warn("Cannot remove deleted topic " + topic.name() + " yet: " + e);
                    done = false;
                }
            }
        }
        return done;
    }

    /** Removes the directories of replicas that have moved away, creates those of new ones, and returns what prevented it. */
    private @Nullable IOException arrange(ClusterImage image, TopicImage topic, boolean afterStart) {
        TopicImage stored = volume.storedImage().topics().get(topic.id());
        List<Integer> missing = new ArrayList<>();
        try {
            IntPredicate isLeftOver = afterStart ? volume.partitionsWithFiles(topic.id()) : _ -> false;
            for (PartitionRecord partition : topic.partitions()) {
                if (!holds(partition) && (isLeftOver.test(partition.getPartition()) || held(stored, partition))) {
                    remove(image, partition);
                } else if (holds(partition) && mayCreate(image, partition)) {
                    missing.add(partition.getPartition());
                }
            }
            if (!missing.isEmpty()) {
                volume.createPartitions(topic.id(), missing);
            }
            return null;
        } catch (IOException e) {
            warn("Cannot arrange the directories of topic " + topic.name() + " yet: " + e);
            return e;
        }
    }

    /** A recovery may have gone by a copy that is older than this broker's, and that never gave it the replica. */
    private void remove(ClusterImage image, PartitionRecord partition) throws IOException {
        if (foreignLogs(image).followsRecovery()) {
            volume.setAside(partition.getTopicId(), partition.getPartition(), image.version());
        }
        volume.removePartition(partition.getTopicId(), partition.getPartition());
    }

    private Opening open(
            ClusterImage image, TopicImage topic, @Nullable LocalTopic known, @Nullable IOException notArranged) {
        Traffic traffic = known == null ? new Traffic() : known.traffic();
        List<CompletableFuture<Slot>> slots = new ArrayList<>();
        for (PartitionRecord partition : topic.partitions()) {
            int index = partition.getPartition();
            if (!holds(partition)) {
                slots.add(CompletableFuture.completedFuture(new Slot.Elsewhere()));
            } else if (slotOf(known, index) instanceof Slot.Open open) {
                slots.add(CompletableFuture.completedFuture(open));
            } else if (notArranged != null && mayCreate(image, partition)) {
                slots.add(CompletableFuture.completedFuture(LogOpener.failed(topic, index, notArranged)));
            } else {
                slots.add(opener.open(topic, Assignment.of(image, topic, partition), traffic));
            }
        }
        return new Opening(topic, known, traffic, slots);
    }

    /** Adds the new replicas to {@code opened}. */
    private static LocalTopic await(Opening opening, List<Replica> opened) throws NewerFormatException {
        List<Slot> slots = new ArrayList<>();
        for (CompletableFuture<Slot> next : opening.slots()) {
            Slot before = slotOf(opening.known(), slots.size());
            Slot slot = LogOpener.await(next);
            if (slot instanceof Slot.Open(Replica replica) && !(before instanceof Slot.Open)) {
                opened.add(replica);
            } else if (slot instanceof Slot.Offline offline && !(before instanceof Slot.Offline)) {
                LOG.log(Logger.Level.ERROR, offline.why().getMessage());
            }
            slots.add(slot);
        }
        return new LocalTopic(opening.topic(), List.copyOf(slots), opening.traffic());
    }

    private static @Nullable Slot slotOf(@Nullable LocalTopic known, int partition) {
        return known != null && partition < known.slots().size() ? known.slots().get(partition) : null;
    }

    private boolean store(ClusterImage image) {
        try {
            volume.storeImage(image);
            return true;
        } catch (IOException e) {
            warn("Cannot store the metadata on the volume yet: " + e.getMessage());
            return false;
        }
    }

    private void warn(String problem) {
        if (!problem.equals(lastProblem)) {
            lastProblem = problem;
            LOG.log(Logger.Level.WARNING, problem);
        }
    }
}
