package io.millrace.controller;

import io.millrace.api.Cleanups;
import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.ObjectStores;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.Heartbeat;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.RestoreTopic;
import io.millrace.internal.v1.TopicOrigin;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.TopicSpec;
import java.util.List;
import java.util.Map;

/** What the controller decides about topics whose records may be in an object store. */
final class TierRules {
    private TierRules() {}

    /** Returns the topic, marked for good once it has had tiering on, or throws why it cannot have its settings. */
    static TopicImage marked(TopicImage topic) {
        if (topic.record().getTiered() && Cleanups.compacts(topic.spec())) {
            throw MillraceException.invalidField(
                    "cleanup",
                    "cannot hold Compact, as topic " + Text.quote(topic.name()) + " has had tiering on, and compaction"
                            + " would drop the tombstones of records in the object store; use another topic");
        }
        return topic.spec().getTiering().getEnabled()
                ? topic.with(topic.record().toBuilder().setTiered(true).build())
                : topic;
    }

    static List<String> warnings(ClusterImage image, TopicSpec spec) {
        return spec.getTiering().getEnabled() && !ObjectStores.exist(image)
                ? List.of("no broker has an object store, so every record stays on the volumes until they have one")
                : List.of();
    }

    /** Throws unless the topic may be restored beside those that the cluster has. */
    static void checkRestore(ClusterImage image, RestoreTopic request, TopicSpec spec) {
        if (spec.getPartitions() < request.getEndOffsetsCount()) {
            throw MillraceException.invalidField(
                    "partitions",
                    "is " + spec.getPartitions() + ", but the stored topic has " + request.getEndOffsetsCount());
        }
        for (TopicOrigin origin : request.getOriginsList()) {
            for (TopicImage topic : image.topics().values()) {
                boolean isOrigin = origin.getTopicId().equals(topic.id());
                boolean clashes = topic.record().getOriginsList().stream()
                        .anyMatch(other -> other.getTopicId().equals(origin.getTopicId())
                                && (other.getOwned() || origin.getOwned()));
                if (isOrigin || clashes) {
                    throw inUse(request, topic);
                }
            }
        }
    }

    /** Makes a new partition of a restored topic go on from its records, in epochs that none of them has. */
    static PartitionRecord resuming(PartitionRecord placed, RestoreTopic request) {
        int index = placed.getPartition();
        return index >= request.getEndOffsetsCount()
                ? placed
                : placed.toBuilder()
                        .setLeaderEpoch(request.getOriginsList().getLast().getEpochLimit())
                        .setResumeOffset(request.getEndOffsets(index))
                        .build();
    }

    /** Whether a purged topic's objects are gone, or out of every broker's reach. */
    static boolean isEmptied(ClusterImage image, TopicImage purged, Map<Integer, Heartbeat> heartbeats) {
        if (!purged.record().getTiered() || !ObjectStores.exist(image)) {
            return true;
        }
        List<Integer> purgers = ObjectStores.purgers(image);
        return !purgers.isEmpty()
                && purgers.stream()
                        .map(broker -> heartbeats.getOrDefault(broker, Heartbeat.getDefaultInstance()))
                        .allMatch(heartbeat -> heartbeat.getEmptiedTopicsList().contains(purged.id()));
    }

    private static MillraceException inUse(RestoreTopic request, TopicImage user) {
        String advice = switch (user.state()) {
            case TOPIC_STATE_LIVE -> "read that topic instead";
            case TOPIC_STATE_TRASHED -> "undelete that topic instead";
            default -> "it is being removed for good";
        };
        return new MillraceException(
                        ErrorReason.ERROR_REASON_CANNOT_RESTORE,
                        "the stored records belong to topic " + Text.quote(user.name()) + " (" + user.id()
                                + ") of this cluster, and either topic could delete them under the other; " + advice)
                .with("topic", request.getName());
    }
}
