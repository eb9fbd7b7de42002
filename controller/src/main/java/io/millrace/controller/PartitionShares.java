package io.millrace.controller;

import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;

/** Divides a cluster's partitions among parties that only the controller's host knows. */
public interface PartitionShares {
    PartitionShares NONE = (_, _, _) -> {};

    /**
     * Throws a refusal unless a topic may be created, undeleted, grown, or adopted by another namespace. It is asked on
     * the controller's loop, with every earlier decision in the image, so requests that come at once cannot pass a limit
     * together.
     *
     * @param topic as it would be
     * @param added how many partitions it would bring to the cluster, which for an adoption may be none
     */
    void requireRoomFor(ClusterImage image, TopicImage topic, int added);
}
