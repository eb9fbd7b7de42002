package io.millrace.broker.group;

import io.millrace.internal.v1.Grant;
import java.util.Comparator;

/** A partition of one life of a topic. Those of one topic sort together. */
public record TopicPartition(String topicId, int index) implements Comparable<TopicPartition> {
    private static final Comparator<TopicPartition> ORDER =
            Comparator.comparing(TopicPartition::topicId).thenComparingInt(TopicPartition::index);

    public static TopicPartition of(Grant grant) {
        return new TopicPartition(grant.getTopicId(), grant.getPartition());
    }

    @Override
    public int compareTo(TopicPartition other) {
        return ORDER.compare(this, other);
    }
}
