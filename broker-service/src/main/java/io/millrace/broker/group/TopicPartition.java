package io.millrace.broker.group;

import io.millrace.internal.v1.Grant;
import io.millrace.internal.v1.PendingOffset;
import java.util.Comparator;

/** A partition of one life of a topic. Those of one topic sort together. */
public record TopicPartition(String topicId, int index) implements Comparable<TopicPartition> {
    private static final Comparator<TopicPartition> ORDER =
            Comparator.comparing(TopicPartition::topicId).thenComparingInt(TopicPartition::index);

    public static TopicPartition of(Grant grant) {
        return new TopicPartition(grant.getTopicId(), grant.getPartition());
    }

    static TopicPartition of(PendingOffset offset) {
        return new TopicPartition(offset.getTopicId(), offset.getPartition());
    }

    @Override
    public int compareTo(TopicPartition other) {
        return ORDER.compare(this, other);
    }
}
