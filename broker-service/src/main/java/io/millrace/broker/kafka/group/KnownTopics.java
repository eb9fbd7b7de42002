package io.millrace.broker.kafka.group;

import io.millrace.api.TopicNames;
import io.millrace.base.Invariant;
import io.millrace.broker.kafka.protocol.Backing;
import io.millrace.broker.kafka.protocol.TopicIds;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** The topics that groups and transactions can use, by this broker's metadata. */
public record KnownTopics(ClusterImage image) {
    /** A partition as a request names it: by its topic's id, unless that is zero. */
    public record Name(String topic, Uuid topicId, int index) {
        public static Name of(String topic, int index) {
            return new Name(topic, Uuid.ZERO_UUID, index);
        }
    }

    /** Lets the metadata catch up first if it lacks one of the partitions, which may just have been created. */
    public static CompletableFuture<KnownTopics> covering(Backing backing, Stream<Name> partitions) {
        KnownTopics known = new KnownTopics(backing.state().image());
        return partitions.allMatch(partition -> known.problemWith(partition) == Errors.NONE)
                ? CompletableFuture.completedFuture(known)
                : backing.core()
                        .freshness()
                        .catchUp()
                        .thenApply(_ -> new KnownTopics(backing.state().image()));
    }

    public Errors problemWith(Name partition) {
        TopicImage topic = find(partition.topic(), partition.topicId());
        if (topic == null && !partition.topicId().equals(Uuid.ZERO_UUID)) {
            return Errors.UNKNOWN_TOPIC_ID;
        }
        return topic == null
                        || partition.index() < 0
                        || partition.index() >= topic.partitions().size()
                ? Errors.UNKNOWN_TOPIC_OR_PARTITION
                : Errors.NONE;
    }

    /** For a partition without a problem. */
    public TopicImage topicOf(Name partition) {
        return Invariant.present(find(partition.topic(), partition.topicId()), "a known topic");
    }

    @Nullable
    TopicImage find(String name, Uuid id) {
        TopicImage topic = id.equals(Uuid.ZERO_UUID)
                ? image.findLive(name)
                : image.topics().get(TopicIds.fromKafka(id));
        return topic != null
                        && topic.id().equals(image.liveIds().get(topic.name()))
                        && !TopicNames.isReserved(topic.name())
                ? topic
                : null;
    }
}
