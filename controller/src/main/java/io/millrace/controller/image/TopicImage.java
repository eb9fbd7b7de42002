package io.millrace.controller.image;

import io.millrace.api.PartitionErrors;
import io.millrace.base.Invariant;
import io.millrace.internal.v1.Ownership;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TopicRecord;
import io.millrace.internal.v1.TopicState;
import io.millrace.v1.Topic;
import io.millrace.v1.TopicSpec;
import org.pcollections.PVector;
import org.pcollections.TreePVector;

/**
 * A topic and its partitions.
 *
 * @param spec the settings in force, with every field present
 */
public record TopicImage(TopicRecord record, TopicSpec spec, PVector<PartitionRecord> partitions) {
    /** How long a deleted topic can be brought back. */
    public static final long TRASH_MS = 86_400_000;

    public static TopicImage of(TopicRecord record) {
        return new TopicImage(record, resolve(record), TreePVector.empty());
    }

    /** Returns {@code base} with the fields that {@code overrides} sets. */
    public static TopicSpec overlay(TopicSpec base, TopicSpec overrides) {
        TopicSpec.Builder merged = base.toBuilder();
        if (overrides.getCleanupCount() > 0) {
            merged.clearCleanup();
        }
        return merged.mergeFrom(overrides).build();
    }

    public String id() {
        return record.getId();
    }

    public String name() {
        return record.getName();
    }

    public TopicState state() {
        return record.getState();
    }

    public boolean isLive() {
        return state() == TopicState.TOPIC_STATE_LIVE;
    }

    /** Whether it lies in the trash with its replicas open, so that they can move. */
    public boolean isEvacuating() {
        return state() == TopicState.TOPIC_STATE_TRASHED && record.getEvacuating();
    }

    /** Whether brokers run its replicas. Clients reach only a live topic. */
    public boolean isOpen() {
        return isLive() || isEvacuating();
    }

    /** Whether it has a Topic resource, as far as the operator has said. */
    public boolean hasResource() {
        return record.hasOwner() && !isOrphan();
    }

    /** Whether it has outlived its Topic resource. */
    public boolean isOrphan() {
        return record.getOwner().getOwnership() == Ownership.OWNERSHIP_ORPHANED;
    }

    /** The namespace/name of the Topic resource that it has or had, or else nothing. */
    public String resource() {
        return record.hasOwner()
                ? ResourcePaths.of(
                        record.getOwner().getNamespace(), record.getOwner().getName())
                : "";
    }

    /** The fields that are set once a whole spec has been applied. */
    public TopicSpec wantedAfterApplying(TopicSpec applied) {
        // Leaving these two out cannot mean "back to the default": partitions never shrink, and replicas cost a copy.
        TopicSpec before = record.getWanted();
        TopicSpec.Builder kept = TopicSpec.newBuilder();
        if (before.hasPartitions()) {
            kept.setPartitions(before.getPartitions());
        }
        if (before.hasReplicas()) {
            kept.setReplicas(before.getReplicas());
        }
        return overlay(kept.build(), applied);
    }

    public long purgeAtMs() {
        return record.getDeletedAtMs() + TRASH_MS;
    }

    /** Returns a partition, or refuses one that the topic does not have. */
    public PartitionRecord requirePartition(int index) {
        if (index < 0 || index >= partitions.size()) {
            throw PartitionErrors.notFound(name(), index, partitions.size());
        }
        return partitions.get(index);
    }

    public boolean hasHadEpoch(int partition, int leaderEpoch) {
        return partition < partitions.size()
                && leaderEpoch >= 0
                && leaderEpoch <= partitions.get(partition).getLeaderEpoch();
    }

    public boolean hasReplicaOn(int brokerId) {
        return partitions.stream()
                .anyMatch(partition -> partition.getReplicasList().contains(brokerId));
    }

    /** The topic as the API shows it. */
    public Topic describe() {
        Topic.Builder topic =
                Topic.newBuilder().setName(name()).setId(id()).setSpec(spec).setCreatedAtMs(record.getCreatedAtMs());
        topic.setResource(resource()).setOrphaned(isOrphan());
        if (!isLive()) {
            topic.setDeletedAtMs(record.getDeletedAtMs()).setPurgeAtMs(purgeAtMs());
        }
        return topic.build();
    }

    public TopicImage with(TopicRecord changed) {
        return new TopicImage(changed, resolve(changed), partitions);
    }

    TopicImage with(PartitionRecord partition) {
        int index = partition.getPartition();
        Invariant.check(index <= partitions.size(), "partitions are added in order");
        return new TopicImage(
                record,
                spec,
                index == partitions.size() ? partitions.plus(partition) : partitions.with(index, partition));
    }

    private static TopicSpec resolve(TopicRecord record) {
        TopicSpec spec = overlay(record.getDefaults(), record.getWanted());
        long minLagMs = spec.getCompaction().getMinLagMs();
        if (!record.getWanted().getCompaction().hasMaxLagMs()
                && minLagMs > spec.getCompaction().getMaxLagMs()) {
            spec = spec.toBuilder()
                    .setCompaction(spec.getCompaction().toBuilder().setMaxLagMs(minLagMs))
                    .build();
        }
        // The default minimum waits for new replicas, or growing would refuse writes.
        int replicas = record.getGrowingFrom() > 0
                ? Math.min(record.getGrowingFrom(), spec.getReplicas())
                : spec.getReplicas();
        return spec.hasMinInSyncReplicas()
                ? spec
                : spec.toBuilder().setMinInSyncReplicas(replicas >= 3 ? 2 : 1).build();
    }
}
