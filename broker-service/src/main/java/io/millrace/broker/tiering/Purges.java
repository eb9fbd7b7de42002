package io.millrace.broker.tiering;

import io.millrace.base.Loop;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.ObjectStores;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.TopicOrigin;
import io.millrace.internal.v1.TopicState;
import java.io.IOException;
import java.lang.System.Logger;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Removes the objects of purged topics, if this broker is the one to do that for its store. The controller keeps a
 * topic's record until it hears that this is done. It runs on the broker's loop.
 */
public final class Purges {
    private static final Logger LOG = System.getLogger(Purges.class.getName());
    // One empty listing may be stale, or come just before the last upload of a replica that was slow to close.
    private static final int EMPTY_LOOKS = 3;

    private final Tier tier;
    private final Loop loop;
    private final int brokerId;
    private final Retry retry;
    // By topic id, how many looks in a row have found nothing.
    private final Map<String, Integer> emptyLooks = new TreeMap<>();
    private volatile List<String> emptied = List.of();
    private boolean busy;

    public Purges(Tier tier, Loop loop, int brokerId) {
        this.tier = tier;
        this.loop = loop;
        this.brokerId = brokerId;
        retry = new Retry(tier, TierCounters.Operation.DELETE);
    }

    /** The ids of the purged topics of which nothing is left. Any thread may ask. */
    public List<String> emptied() {
        return emptied;
    }

    /** Does what is due. Call it about once a second. */
    public void tend(ClusterImage image) {
        tier.descriptors().retain(image.topics().keySet());
        emptyLooks.keySet().removeIf(id -> !image.topics().containsKey(id));
        emptied = emptyLooks.keySet().stream().filter(this::isEmptied).toList();
        if (busy
                || !retry.isDue()
                || image.topics().size() == image.liveIds().size()
                || !ObjectStores.purgers(image).contains(brokerId)) {
            return;
        }
        List<TopicImage> topics = image.topics().values().stream()
                .filter(topic -> topic.state() == TopicState.TOPIC_STATE_PURGED
                        && topic.record().getTiered()
                        && !isEmptied(topic.id()))
                .toList();
        if (!topics.isEmpty()) {
            purge(image.clusterId(), topics);
        }
    }

    private boolean isEmptied(String topicId) {
        return emptyLooks.getOrDefault(topicId, 0) >= EMPTY_LOOKS;
    }

    private void purge(String clusterId, List<TopicImage> topics) {
        busy = true;
        Set<String> hadObjects = new HashSet<>();
        Loop.BlockingWork work = () -> {
            for (TopicImage topic : topics) {
                for (String prefix : prefixesOf(clusterId, topic)) {
                    if (deletePage(prefix)) {
                        hadObjects.add(topic.id());
                    }
                }
            }
        };
        Runnable done = () -> {
            busy = false;
            retry.reset();
            for (TopicImage topic : topics) {
                emptyLooks.merge(topic.id(), 1, Integer::sum);
                if (hadObjects.contains(topic.id())) {
                    emptyLooks.remove(topic.id());
                } else if (isEmptied(topic.id())) {
                    LOG.log(
                            Logger.Level.INFO,
                            "Removed the objects of deleted topic " + topic.name() + " (" + topic.id() + ")");
                }
            }
        };
        loop.offload(tier.workers().uploads(), work, done, failure -> {
            busy = false;
            retry.failed("remove the objects of deleted topics", failure);
        });
    }

    /** Descriptors come first, so that a topic is not offered for a restore while it disappears. */
    private static List<String> prefixesOf(String clusterId, TopicImage topic) {
        List<String> prefixes = new ArrayList<>();
        prefixes.add(Descriptors.prefixOf(topic.name(), clusterId, topic.id()));
        prefixes.add(Folder.prefixOf(clusterId, topic.id()));
        for (TopicOrigin origin : topic.record().getOriginsList()) {
            if (origin.getOwned()) {
                prefixes.addFirst(Descriptors.prefixOf(origin.getName(), origin.getClusterId(), origin.getTopicId()));
                prefixes.add(Folder.prefixOf(origin.getClusterId(), origin.getTopicId()));
            }
        }
        return prefixes;
    }

    /** Returns whether there was anything to delete. */
    private boolean deletePage(String prefix) throws IOException {
        List<ObjectStore.Entry> entries = tier.store().list(prefix, "").entries();
        for (ObjectStore.Entry entry : entries) {
            String key = entry.key();
            if (key.endsWith(UploadId.INTENT_SUFFIX)) {
                tier.store().abortUnfinished(key.substring(0, key.length() - UploadId.INTENT_SUFFIX.length()));
            }
            tier.store().delete(key);
        }
        return !entries.isEmpty();
    }
}
