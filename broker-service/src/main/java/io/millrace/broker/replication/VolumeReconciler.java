package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.base.DiskFullException;
import io.millrace.base.Loop;
import io.millrace.base.NewerFormatException;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.log.Log;
import io.millrace.broker.volume.Volume;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TopicState;
import io.millrace.v1.ErrorReason;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes the volume match an image: removes purged topics and moved replicas, and creates and opens logs. It blocks. */
final class VolumeReconciler {
    private static final Logger LOG = System.getLogger(VolumeReconciler.class.getName());

    private final Volume volume;
    private final Storage storage;
    private final Neighbourhood neighbours;
    private final List<Loop> shards;
    private final Set<String> purged = new HashSet<>();
    private int opened;
    private String lastProblem = "";

    /**
     * What a round achieved.
     *
     * @param opened the new replicas, which have yet to be started
     * @param purgesDone whether every purged topic is durably gone
     * @param complete whether nothing is left to try again
     */
    record Result(LocalState state, List<Replica> opened, boolean purgesDone, boolean complete) {}

    VolumeReconciler(Volume volume, Storage storage, Neighbourhood neighbours, List<Loop> shards) {
        this.volume = volume;
        this.storage = storage;
        this.neighbours = neighbours;
        this.shards = shards;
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
            setAsideIfEstranged(image);
        }
        boolean purgesDone = purge(image);
        Map<String, LocalTopic> topics = new LinkedHashMap<>();
        List<Replica> replicas = new ArrayList<>();
        boolean allArranged = true;
        boolean allOpen = true;
        for (TopicImage topic : image.topics().values()) {
            LocalTopic known = before.topics().get(topic.id());
            if (known != null
                    && known.image().equals(topic)
                    && known.isWhollyOpen()
                    && topic.equals(volume.storedImage().topics().get(topic.id()))) {
                topics.put(topic.id(), known);
            } else if (topic.state() != TopicState.TOPIC_STATE_PURGED) {
                // Also in the trash, where a topic can land before this broker ever saw it live.
                IOException problem = arrange(topic, !before.isServing());
                allArranged &= problem == null;
                if (topic.isOpen()) {
                    LocalTopic local = open(image, topic, known, problem, replicas);
                    allOpen &= local.isWhollyOpen();
                    topics.put(topic.id(), local);
                }
            }
        }
        boolean stored = allArranged && store(image);
        LocalState state = new LocalState(image, Collections.unmodifiableMap(topics));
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
    private boolean mayCreate(PartitionRecord partition) {
        return !held(volume.storedImage().topics().get(partition.getTopicId()), partition)
                || partition.getEmptiedList().contains(neighbours.self());
    }

    /** Logs from another fork of the metadata must not be followed on from, and may hold records that no other has. */
    private void setAsideIfEstranged(ClusterImage image) throws IOException {
        int self = neighbours.self();
        OptionalLong recovery = image.estrangedAt(self, volume.storedImage().version());
        if (recovery.isEmpty()) {
            return;
        }
        for (TopicImage topic : image.topics().values()) {
            for (PartitionRecord partition : topic.partitions()) {
                boolean hasSource =
                        partition.getIsrCount() + partition.getEligibleCount() + partition.getLastCompleteCount() > 0;
                if (!holds(partition)
                        || (hasSource && partition.getEmptiedList().contains(self))) {
                    volume.setAside(topic.id(), partition.getPartition(), recovery.getAsLong());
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
    private @Nullable IOException arrange(TopicImage topic, boolean afterStart) {
        TopicImage stored = volume.storedImage().topics().get(topic.id());
        List<Integer> missing = new ArrayList<>();
        try {
            for (PartitionRecord partition : topic.partitions()) {
                if (!holds(partition) && (afterStart || held(stored, partition))) {
                    volume.removePartition(topic.id(), partition.getPartition());
                } else if (holds(partition) && mayCreate(partition)) {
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

    private LocalTopic open(
            ClusterImage image,
            TopicImage topic,
            @Nullable LocalTopic known,
            @Nullable IOException problem,
            List<Replica> replicas)
            throws IOException {
        Traffic traffic = known == null ? new Traffic() : known.traffic();
        List<Slot> slots = new ArrayList<>();
        for (PartitionRecord partition : topic.partitions()) {
            int index = partition.getPartition();
            Slot before = known != null && index < known.slots().size()
                    ? known.slots().get(index)
                    : null;
            if (!holds(partition)) {
                slots.add(new Slot.Elsewhere());
            } else if (before instanceof Slot.Open) {
                slots.add(before);
            } else {
                Slot slot = open(topic, Assignment.of(image, topic, partition), traffic, problem);
                if (slot instanceof Slot.Open(Replica replica)) {
                    replicas.add(replica);
                } else if (slot instanceof Slot.Offline offline && !(before instanceof Slot.Offline)) {
                    LOG.log(Logger.Level.ERROR, offline.why().getMessage());
                }
                slots.add(slot);
            }
        }
        return new LocalTopic(topic, List.copyOf(slots), traffic);
    }

    private Slot open(TopicImage topic, Assignment assignment, Traffic traffic, @Nullable IOException notArranged)
            throws NewerFormatException {
        PartitionRecord partition = assignment.partition();
        String name = "partition " + partition.getPartition() + " of topic " + Text.quote(topic.name());
        Path directory = volume.partitionDirectory(topic.id(), partition.getPartition());
        try {
            if (notArranged != null && mayCreate(partition)) {
                throw notArranged;
            }
            if (!volume.hasPartition(topic.id(), partition.getPartition())) {
                // Starting it empty would hide the loss, and could give its offsets to other records.
                return new Slot.Offline(
                        offline(name, directory + " is missing; move it back, or create it empty to accept the loss"),
                        true);
            }
            Log log = Log.open(
                    storage.files(),
                    storage.clock(),
                    directory,
                    partition.getLeaderEpoch(),
                    topic.record().getTiered());
            Loop shard = shards.get(opened++ % shards.size());
            return new Slot.Open(new Replica(
                    new Replica.Parts(name, directory, shard, storage, neighbours, traffic), log, assignment));
        } catch (NewerFormatException e) {
            throw e;
        } catch (IOException e) {
            return new Slot.Offline(
                    e instanceof DiskFullException ? DiskSpace.full() : offline(name, e.getMessage()), false);
        }
    }

    private static MillraceException offline(String name, @Nullable String why) {
        return new MillraceException(ErrorReason.ERROR_REASON_STORAGE_FAILED, name + " is offline: " + why);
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
