package io.millrace.client;

import io.millrace.v1.AssignedPartition;
import io.millrace.v1.Skip;
import java.util.List;

/**
 * Hears which partitions a {@link GroupConsumer} reads. Its methods run inside {@code poll}, {@code run} and {@code
 * close}, one at a time, and may acknowledge and commit. What one throws comes out of that call.
 */
public interface PartitionListener {
    /** Comes before the first record of these partitions. Each has its committed offset. */
    default void onAssigned(List<AssignedPartition> partitions) {}

    /**
     * Says that these partitions are about to move, and no more of their records will come. Acknowledgements still
     * count: a partition moves once this has returned and all its records are acknowledged.
     */
    default void onRevoked(List<AssignedPartition> partitions) {}

    /**
     * Says that these partitions were taken away or reset, and another member may be reading them already. Their
     * records that were not committed come again, and acknowledging them now changes nothing.
     */
    default void onLost(List<AssignedPartition> partitions) {}

    /**
     * Says that the group's position is not in the log, and where reading goes on. Nothing moves unless this returns.
     * By default it logs a warning.
     */
    default void onSkipped(AssignedPartition partition, Skip skip) {
        System.getLogger(GroupConsumer.class.getName())
                .log(
                        System.Logger.Level.WARNING,
                        "Going from offset " + skip.getFromOffset() + " to " + skip.getToOffset() + " in partition "
                                + partition.getPartition() + " of topic " + partition.getTopic() + ": "
                                + skip.getCause().getMessage());
    }
}
