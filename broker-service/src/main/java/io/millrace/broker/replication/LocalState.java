package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.api.TopicNames;
import io.millrace.base.Invariant;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.v1.ErrorReason;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The metadata that this broker has carried out, with the replicas that it opened for it. Immutable.
 *
 * @param topics the topics whose replicas are open, by id
 */
public record LocalState(ClusterImage image, Map<String, LocalTopic> topics) {
    static final LocalState NOT_SERVING = new LocalState(ClusterImage.EMPTY, Map.of());

    /** False while the broker starts or stops, when it must not say that a topic does not exist. */
    public boolean isServing() {
        return !image.clusterId().isEmpty();
    }

    public LocalState requireServing() {
        if (!isServing()) {
            throw notServing();
        }
        return this;
    }

    /** As {@link #anyTopic}, for a client that would read or change it. */
    public LocalTopic topic(String name, String expectedId) {
        if (TopicNames.isReserved(name)) {
            TopicNames.checkOpenToClients(name);
        }
        return anyTopic(name, expectedId);
    }

    /** As {@link ClusterImage#requireLive}. */
    public LocalTopic anyTopic(String name, String expectedId) {
        return Invariant.present(
                topics.get(
                        requireServing().image().requireLive(name, expectedId).id()),
                "topic");
    }

    /** Returns a topic that clients may use, which one that is open in the trash is not. */
    public @Nullable LocalTopic findLive(String topicId) {
        LocalTopic topic = topics.get(topicId);
        return topic != null && topic.image().isLive() ? topic : null;
    }

    /** Returns the open replica of a partition, if this broker has one. */
    public @Nullable Replica findReplica(String topicId, int partition) {
        LocalTopic topic = topics.get(topicId);
        if (topic == null || partition < 0 || partition >= topic.slots().size()) {
            return null;
        }
        return topic.slots().get(partition) instanceof Slot.Open(Replica replica) ? replica : null;
    }

    /** Returns this state under an image that leaves the same replicas on this broker. */
    LocalState with(ClusterImage next) {
        Map<String, LocalTopic> updated = new LinkedHashMap<>();
        topics.forEach((id, topic) -> updated.put(id, new LocalTopic(next.topic(id), topic.slots(), topic.traffic())));
        return new LocalState(next, Collections.unmodifiableMap(updated));
    }

    /**
     * Returns this state, at the same version, with the brokers and leaders of a later image that the volume has yet
     * to catch up with. Requests are routed by the state, and a failover must not wait for a disk.
     */
    LocalState withLeadersOf(ClusterImage later, Predicate<PartitionRecord> isHeld) {
        List<MetadataRecord> records = new ArrayList<>();
        later.brokers()
                .values()
                .forEach(broker -> records.add(
                        MetadataRecord.newBuilder().setBroker(broker).build()));
        topics.forEach((id, local) -> {
            TopicImage after = later.topics().get(id);
            if (after == null || after.equals(local.image())) {
                return;
            }
            for (PartitionRecord known : local.image().partitions()) {
                PartitionRecord partition = after.partitions().get(known.getPartition());
                if (!partition.equals(known) && isHeld.test(partition) == isHeld.test(known)) {
                    records.add(
                            MetadataRecord.newBuilder().setPartition(partition).build());
                }
            }
        });
        return with(image.apply(image.version(), records));
    }

    /** Tells the open replicas what has changed for them between two images. */
    void tellReplicas(ClusterImage told, ClusterImage next) {
        topics.forEach((id, local) -> {
            TopicImage before = told.topics().get(id);
            TopicImage after = next.topics().get(id);
            if (after == null || after.equals(before)) {
                return;
            }
            boolean sameSpec = before != null
                    && before.spec().equals(after.spec())
                    && before.record().getTiered() == after.record().getTiered();
            for (int index = 0; index < local.slots().size(); index++) {
                PartitionRecord partition = after.partitions().get(index);
                boolean same = sameSpec
                        && before != null
                        && partition.equals(before.partitions().get(index));
                if (!same && local.slots().get(index) instanceof Slot.Open(Replica replica)) {
                    replica.update(Assignment.of(next, after, partition));
                }
            }
        });
    }

    public Stream<Replica> replicas() {
        return topics.values().stream().flatMap(LocalTopic::replicas);
    }

    public static MillraceException notServing() {
        return new MillraceException(
                ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE, "the broker is starting or stopping; retry in a moment");
    }
}
