package io.millrace.broker.tiering;

import io.millrace.internal.v1.TopicDescriptor;
import io.millrace.internal.v1.TopicOrigin;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Where the store keeps one partition of one topic.
 *
 * @param epochLimit what was uploaded in this leader epoch or later is not this partition's
 * @param inherited whether it belongs to a topic that this one was restored from
 * @param owned whether its objects may be deleted
 */
public record Folder(String prefix, int epochLimit, boolean inherited, boolean owned) {
    static Folder of(String clusterId, String topicId, int partition) {
        return new Folder(prefixOf(clusterId, topicId) + partition + "/", Integer.MAX_VALUE, false, true);
    }

    /** Returns a partition's own folder, and then those that it has inherited. */
    static List<Folder> all(TopicDescriptor topic, int partition) {
        List<Folder> folders = new ArrayList<>(List.of(of(topic.getClusterId(), topic.getTopicId(), partition)));
        for (TopicOrigin origin : topic.getOriginsList()) {
            if (partition < origin.getPartitions()) {
                String prefix = prefixOf(origin.getClusterId(), origin.getTopicId()) + partition + "/";
                folders.add(new Folder(prefix, origin.getEpochLimit(), true, origin.getOwned()));
            }
        }
        return folders;
    }

    /** What the keys of all of a topic's partitions begin with. */
    static String prefixOf(String clusterId, String topicId) {
        return "logs/" + clusterId + "/" + topicId + "/";
    }

    /** What the keys of objects that end at this offset begin with, so that keys sort by where they end. */
    String keyAt(long nextOffset) {
        return prefix + String.format(Locale.ROOT, "%020d", nextOffset);
    }
}
