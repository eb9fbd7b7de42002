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
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes the volume match an image: removes purged topics, and creates and opens logs. Its one method blocks. */
final class VolumeReconciler {
    private static final Logger LOG = System.getLogger(VolumeReconciler.class.getName());

    private final Volume volume;
    private final Storage storage;
    private final List<Loop> shards;
    private final Set<String> purged = new HashSet<>();
    private int opened;
    private String lastProblem = "";

    /**
     * What a round achieved.
     *
     * @param purgesDone whether every purged topic is durably gone
     * @param complete whether nothing is left to try again
     */
    record Result(LocalState state, boolean purgesDone, boolean complete) {}

    VolumeReconciler(Volume volume, Storage storage, List<Loop> shards) {
        this.volume = volume;
        this.storage = storage;
        this.shards = shards;
    }

    /**
     * Does one round. The replicas of topics that are no longer live must have closed.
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
        }
        boolean purgesDone = purge(image);
        Map<String, LocalTopic> topics = new LinkedHashMap<>();
        boolean allCreated = true;
        boolean allOpen = true;
        for (TopicImage topic : image.topics().values()) {
            LocalTopic known = before.topics().get(topic.id());
            if (known != null && known.image().equals(topic) && known.isWhollyOpen()) {
                topics.put(topic.id(), known);
            } else if (topic.state() != TopicState.TOPIC_STATE_PURGED) {
                // Also in the trash, where a topic can land before this broker ever saw it live.
                IOException notCreated = create(topic);
                allCreated &= notCreated == null;
                if (topic.isLive()) {
                    LocalTopic local = open(topic, known, notCreated);
                    allOpen &= local.isWhollyOpen();
                    topics.put(topic.id(), local);
                }
            }
        }
        boolean stored = allCreated && store(image);
        return new Result(
                new LocalState(image, Collections.unmodifiableMap(topics)),
                purgesDone,
                purgesDone && stored && allOpen);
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

    /** Creates the partitions that the stored image lacks, and returns what prevented it. */
    private @Nullable IOException create(TopicImage topic) {
        List<Integer> missing = IntStream.range(
                        storedPartitions(topic), topic.partitions().size())
                .boxed()
                .toList();
        try {
            if (!missing.isEmpty()) {
                volume.createPartitions(topic.id(), missing);
            }
            return null;
        } catch (IOException e) {
            return e;
        }
    }

    private int storedPartitions(TopicImage topic) {
        TopicImage stored = volume.storedImage().topics().get(topic.id());
        return stored == null ? 0 : stored.partitions().size();
    }

    private LocalTopic open(TopicImage topic, @Nullable LocalTopic known, @Nullable IOException notCreated)
            throws NewerFormatException {
        Traffic traffic = known == null ? new Traffic() : known.traffic();
        List<Slot> slots = new ArrayList<>();
        for (PartitionRecord partition : topic.partitions()) {
            int index = partition.getPartition();
            Replica.Settings settings = Replica.Settings.of(topic.spec(), partition);
            Slot before = known != null && index < known.slots().size()
                    ? known.slots().get(index)
                    : null;
            if (before instanceof Slot.Open(Replica replica)) {
                replica.update(settings);
                slots.add(before);
                continue;
            }
            String name = "partition " + index + " of topic " + Text.quote(topic.name());
            try {
                if (notCreated != null && index >= storedPartitions(topic)) {
                    throw notCreated;
                }
                Loop shard = shards.get(opened++ % shards.size());
                slots.add(new Slot.Open(new Replica(name, openLog(partition), settings, shard, storage, traffic)));
            } catch (NewerFormatException e) {
                throw e;
            } catch (IOException e) {
                MillraceException why = explain(name, e);
                if (before == null) {
                    LOG.log(Logger.Level.ERROR, why.getMessage());
                }
                slots.add(new Slot.Offline(why));
            }
        }
        return new LocalTopic(topic, List.copyOf(slots), traffic);
    }

    private Log openLog(PartitionRecord partition) throws IOException {
        Path directory = volume.partitionDirectory(partition.getTopicId(), partition.getPartition());
        if (!volume.hasPartition(partition.getTopicId(), partition.getPartition())) {
            // Starting it empty would hide the loss, and give its offsets to other records.
            throw new IOException(directory + " is missing; move it back, or create it empty to accept the loss");
        }
        return Log.open(storage.files(), storage.clock(), directory, partition.getLeaderEpoch());
    }

    private static MillraceException explain(String name, IOException failure) {
        return failure instanceof DiskFullException
                ? DiskSpace.full()
                : new MillraceException(
                        ErrorReason.ERROR_REASON_STORAGE_FAILED, name + " is offline: " + failure.getMessage());
    }

    private boolean store(ClusterImage image) {
        try {
            if (volume.storedImage().version() != image.version()) {
                volume.storeImage(image);
            }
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
