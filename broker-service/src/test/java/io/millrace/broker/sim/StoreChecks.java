package io.millrace.broker.sim;

import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.TopicState;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Holds the object store to a cluster's history. It reads keys and batches itself, and none of the product's code. */
final class StoreChecks {
    private static final String MANIFEST = ".manifest";

    private final SimulatedCluster cluster;
    // For each partition, the latest local start of any replica that has left records to the store.
    private final Map<PartitionHistory, Long> evictedBelow = new HashMap<>();
    private boolean enabled = true;

    StoreChecks(SimulatedCluster cluster) {
        this.cluster = cluster;
    }

    /** For a test that damages the store, restores from it or accepts a loss. */
    void disable() {
        enabled = false;
    }

    /** A replica now starts at {@code localStart}, and takes the store to hold all before that. */
    void evicted(PartitionHistory partition, long localStart, String replica) {
        if (localStart > partition.removedBelow()) {
            evictedBelow.merge(partition, localStart, Math::max);
            requireHeld(partition, "left to the store by " + replica);
        }
    }

    void changed(String key) {
        for (PartitionHistory partition : cluster.history.partitions()) {
            if (!enabled || key.endsWith(".begun") || !key.startsWith(folderOf(partition))) {
                continue;
            }
            if (!cluster.store.objects.containsKey(key)) {
                requireHeld(partition, "deleted with " + key);
            } else if (key.endsWith(MANIFEST)) {
                checkUpload(partition, key);
            }
        }
    }

    private void checkUpload(PartitionHistory partition, String manifest) {
        SimulatedStore.Stored batches = cluster.store.objects.get(batchesOf(manifest));
        if (offsetsOf(partition, manifest)[0] > partition.committedEnd()) {
            throw partition.violation("has uploaded " + manifest + ", which is not committed");
        }
        if (partition.firstOpen() < offsetsOf(partition, manifest)[0]) {
            throw partition.violation("has uploaded " + manifest + " with an open transaction");
        }
        if (batches != null) {
            partition.shown(
                    ByteBuffer.wrap(batches.bytes().toByteArray()),
                    partition.record().getLeaderEpoch(),
                    manifest);
        }
    }

    private void requireHeld(PartitionHistory partition, String cause) {
        TopicImage topic = cluster.image().topics().get(partition.topicId);
        if (!enabled || topic == null || topic.state() == TopicState.TOPIC_STATE_PURGED) {
            return;
        }
        List<long[]> uploads = SimulatedStore.under(cluster.store.objects, folderOf(partition)).keySet().stream()
                .filter(key -> key.endsWith(MANIFEST) && cluster.store.objects.containsKey(batchesOf(key)))
                .map(key -> offsetsOf(partition, key))
                .sorted(Comparator.comparingLong(offsets -> offsets[1]))
                .toList();
        long held = partition.removedBelow();
        for (long[] upload : uploads) {
            held = upload[1] <= held ? Math.max(held, upload[0]) : held;
        }
        if (held < evictedBelow.getOrDefault(partition, 0L)) {
            throw partition.violation("has lost offset " + held + ", " + cause);
        }
    }

    private String folderOf(PartitionHistory partition) {
        return "logs/" + cluster.image().clusterId() + "/" + partition.topicId + "/" + partition.index + "/";
    }

    /** The upload's end, and then its base. */
    private long[] offsetsOf(PartitionHistory partition, String key) {
        return Stream.of(key.substring(folderOf(partition).length()).split("-", 3))
                .limit(2)
                .mapToLong(Long::parseLong)
                .toArray();
    }

    private static String batchesOf(String manifest) {
        return manifest.substring(0, manifest.indexOf(".log.") + ".log".length());
    }
}
