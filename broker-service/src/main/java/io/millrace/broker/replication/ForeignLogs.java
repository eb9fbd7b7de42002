package io.millrace.broker.replication;

import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.PartitionRecord;

/**
 * Tells which of a broker's logs belong to a history that a recovery of the metadata has dropped. Such a log may hold
 * records that no other has, in epochs that now mean other records, so it must be neither followed on from nor removed.
 *
 * @param seen the metadata that the logs were kept by
 */
public record ForeignLogs(int broker, ClusterImage seen, ClusterImage next) {
    /** Whether there has been a recovery between the two images. Without one, no log is foreign. */
    boolean followsRecovery() {
        return next.epochOffset() > seen.epochOffset() || isEstranged();
    }

    /** A number for the recovery, which stays the same until the broker has stored a later image. */
    long version() {
        return next.estrangedAt(broker, seen.version()).orElse(seen.version());
    }

    /** Whether a log that the broker has of this partition of one of {@link #next}'s topics is foreign. */
    boolean contains(TopicImage topic, int index) {
        if (index >= topic.partitions().size()) {
            return true;
        }
        PartitionRecord partition = topic.partitions().get(index);
        return !holds(partition) || isCopiedAnew(partition) || isAddedAgain(partition);
    }

    /** Whether a broker that is running by {@link #seen} has to start again, since it would go on with a foreign log. */
    public boolean callForRestart() {
        return isEstranged()
                || (followsRecovery() && next.topics().values().stream().anyMatch(this::cannotFollow));
    }

    /** Whether the broker's replica starts empty, though it has had one with that number. */
    boolean isReplaced(PartitionRecord partition) {
        return followsRecovery() && isAddedAgain(partition);
    }

    boolean replacesAny() {
        return followsRecovery()
                && next.topics().values().stream()
                        .flatMap(topic -> topic.partitions().stream())
                        .anyMatch(partition -> holds(partition) && isAddedAgain(partition));
    }

    private boolean cannotFollow(TopicImage topic) {
        TopicImage earlier = seen.topics().get(topic.id());
        return earlier != null
                && (earlier.partitions().size() > topic.partitions().size()
                        || topic.partitions().stream()
                                .filter(this::holds)
                                .anyMatch(
                                        partition -> wasHeld(partition) && contains(topic, partition.getPartition())));
    }

    private boolean isEstranged() {
        return next.estrangedAt(broker, seen.version()).isPresent();
    }

    private boolean holds(PartitionRecord partition) {
        return partition.getReplicasList().contains(broker);
    }

    private boolean wasHeld(PartitionRecord partition) {
        TopicImage earlier = seen.topics().get(partition.getTopicId());
        return earlier != null
                && partition.getPartition() < earlier.partitions().size()
                && holds(earlier.partitions().get(partition.getPartition()));
    }

    private boolean isCopiedAnew(PartitionRecord partition) {
        boolean hasSource =
                partition.getIsrCount() + partition.getEligibleCount() + partition.getLastCompleteCount() > 0;
        return hasSource && partition.getEmptiedList().contains(broker);
    }

    /** Only a partition that is newer than the recovery lacks its leap. */
    private boolean isAddedAgain(PartitionRecord partition) {
        return wasHeld(partition) && partition.getVersion() < ClusterImage.RECOVERY_LEAP;
    }
}
