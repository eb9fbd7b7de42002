package io.millrace.broker.tiering;

import io.millrace.broker.log.LogPolicy;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TopicDescriptor;
import io.millrace.v1.TopicSpec;
import java.util.List;

/**
 * What one version of the metadata says of a partition whose topic has tiering on, or once had.
 *
 * @param isRecovered whether the metadata has ever been recovered
 * @param folder where the partition uploads to
 * @param total the retention of both tiers together
 * @param local the retention on the volume of what is uploaded
 */
public record TierPolicy(
        long metadataVersion,
        boolean isRecovered,
        TopicDescriptor topic,
        int partition,
        int leaderEpoch,
        Folder folder,
        LogPolicy total,
        LogPolicy local) {
    public static TierPolicy of(ClusterImage image, TopicImage topic, PartitionRecord partition) {
        TopicDescriptor descriptor = TopicDescriptor.newBuilder()
                .setClusterId(image.clusterId())
                .setTopicId(topic.id())
                .setName(topic.name())
                .setSpec(topic.spec())
                .addAllOrigins(topic.record().getOriginsList())
                .setCreatedAtMs(topic.record().getCreatedAtMs())
                .build();
        TopicSpec spec = topic.spec();
        return new TierPolicy(
                image.version(),
                image.epochOffset() > 0,
                descriptor,
                partition.getPartition(),
                partition.getLeaderEpoch(),
                Folder.of(image.clusterId(), topic.id(), partition.getPartition()),
                LogPolicy.of(spec),
                LogPolicy.of(spec.toBuilder()
                        .setRetention(spec.getTiering().getLocalRetention())
                        .build()));
    }

    public boolean isEnabled() {
        return topic.getSpec().getTiering().getEnabled();
    }

    /** Whether the records of this leader epoch come from a topic that this one was restored from. */
    boolean isInherited(int epoch) {
        return folders().stream().anyMatch(other -> other.inherited() && epoch < other.epochLimit());
    }

    List<Folder> folders() {
        return Folder.all(topic, partition);
    }
}
