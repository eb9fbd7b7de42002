package io.millrace.controller;

import io.millrace.api.MillraceException;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.v1.ErrorReason;
import java.util.List;
import java.util.Objects;

/** Refuses to let a cluster grow past the size that its controller and its store are known to bear. */
final class Capacity {
    static final int MAX_BROKER_REPLICAS = 50_000;
    static final int MAX_PARTITIONS = 200_000;
    static final int MAX_TOPICS = 20_000;

    private Capacity() {}

    /** Checks a topic that is new, undeleted, growing or adopted. Millrace's own topics neither count nor are refused. */
    static void requireRoomFor(ClusterImage image, TopicImage topic, PartitionShares shares) {
        TopicImage before = image.findLive(topic.name());
        int added = topic.spec().getPartitions()
                - (before == null ? 0 : before.partitions().size());
        if (InternalTopics.NAMES.contains(topic.name())) {
            return;
        }
        if (added <= 0) {
            if (before != null && !namespaceOf(before).equals(namespaceOf(topic))) {
                shares.requireRoomFor(image, topic, 0);
            }
            return;
        }
        List<TopicImage> internal = InternalTopics.NAMES.stream()
                .map(image::findLive)
                .filter(Objects::nonNull)
                .toList();
        if (before == null && image.liveIds().size() - internal.size() >= MAX_TOPICS) {
            throw tooMany("a cluster may have " + MAX_TOPICS + " topics; delete one", "cluster_topics", MAX_TOPICS);
        }
        int partitions = image.load().partitions()
                - internal.stream().mapToInt(own -> own.partitions().size()).sum();
        if (partitions + added > MAX_PARTITIONS) {
            throw tooMany(
                    "a cluster may have " + MAX_PARTITIONS + " partitions, and this one has " + partitions
                            + "; use fewer, or delete a topic",
                    "cluster_partitions",
                    MAX_PARTITIONS);
        }
        shares.requireRoomFor(image, topic, added);
    }

    static void checkBroker(int replicas) {
        if (replicas > MAX_BROKER_REPLICAS) {
            throw tooMany(
                    "a broker may hold " + MAX_BROKER_REPLICAS + " partitions; use fewer, or delete a topic",
                    "broker_partitions",
                    MAX_BROKER_REPLICAS);
        }
    }

    private static String namespaceOf(TopicImage topic) {
        return topic.record().getOwner().getNamespace();
    }

    private static MillraceException tooMany(String message, String scope, int limit) {
        return new MillraceException(ErrorReason.ERROR_REASON_TOO_MANY_PARTITIONS, message)
                .with("scope", scope)
                .with("limit", limit);
    }
}
