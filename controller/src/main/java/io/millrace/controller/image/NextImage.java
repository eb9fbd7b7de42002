package io.millrace.controller.image;

import io.millrace.base.Invariant;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TermRecord;
import io.millrace.internal.v1.TopicRecord;
import io.millrace.v1.AccessPolicy;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.pcollections.PSortedMap;
import org.pcollections.PSortedSet;

/** An image while records are applied to it. */
public final class NextImage {
    private static final int MAX_TERMS = 256;

    private final ClusterLoad loadBefore;
    private final ClusterLoad.Change load = new ClusterLoad.Change();
    private String clusterId;
    private int featureLevel;
    private List<TermRecord> terms;
    private long nextProducerId;
    private PSortedMap<Integer, BrokerRecord> brokers;
    private PSortedMap<String, TopicImage> topics;
    private PSortedMap<String, String> liveIds;
    private PSortedSet<String> deletedIds;
    private PSortedMap<String, AccessPolicy> policies;
    // Newer than its entry in topics. A topic's partitions mostly come together, and so cost that map one change.
    private @Nullable TopicImage edited;

    public NextImage(ClusterImage image) {
        loadBefore = image.load();
        clusterId = image.clusterId();
        featureLevel = image.featureLevel();
        terms = image.terms();
        nextProducerId = image.nextProducerId();
        brokers = image.brokers();
        topics = image.topics();
        liveIds = image.liveIds();
        deletedIds = image.deletedIds();
        policies = image.policies();
    }

    public void apply(MetadataRecord record) {
        switch (record.getKindCase()) {
            case CLUSTER -> {
                clusterId = record.getCluster().getClusterId();
                featureLevel = Math.max(1, record.getCluster().getFeatureLevel());
            }
            case PRODUCER_IDS -> nextProducerId = record.getProducerIds().getNextId();
            case TERM ->
                terms = Stream.concat(
                                terms.stream().skip(terms.size() < MAX_TERMS ? 0 : 1), Stream.of(record.getTerm()))
                        .toList();
            case BROKER ->
                brokers = brokers.plus(record.getBroker().getAddress().getId(), record.getBroker());
            case BROKER_FORGOTTEN ->
                brokers = brokers.minus(record.getBrokerForgotten().getId());
            case TOPIC -> put(record.getTopic());
            case PARTITION -> put(record.getPartition());
            case TOPIC_FORGOTTEN -> forget(record.getTopicForgotten().getId());
            case POLICY -> policies = policies.plus(record.getPolicy().getName(), record.getPolicy());
            case POLICY_DELETED -> policies = policies.minus(record.getPolicyDeleted());
            case KIND_NOT_SET -> throw new IllegalStateException("a metadata record of a kind that this release lacks");
        }
    }

    /** What a broker holds with the records so far. */
    public BrokerLoad loadOn(int broker) {
        return load.addTo(loadBefore.on(broker), broker);
    }

    public ClusterImage build(long version) {
        putBackEdited();
        return new ClusterImage(
                version,
                clusterId,
                featureLevel,
                terms,
                nextProducerId,
                brokers,
                topics,
                liveIds,
                deletedIds,
                policies,
                load.addTo(loadBefore));
    }

    private void put(TopicRecord record) {
        TopicImage before = find(record.getId());
        TopicImage topic = before == null ? TopicImage.of(record) : before.with(record);
        if (before != null) {
            leave(before);
        }
        if (topic.isLive()) {
            Invariant.check(!liveIds.containsKey(topic.name()), "a name belongs to one live topic");
            liveIds = liveIds.plus(topic.name(), topic.id());
        } else {
            deletedIds = deletedIds.plus(topic.id());
        }
        topic.partitions().forEach(partition -> load.count(topic, partition, 1));
        edited = topic;
    }

    private void put(PartitionRecord partition) {
        TopicImage topic = Invariant.present(find(partition.getTopicId()), "topic");
        if (partition.getPartition() < topic.partitions().size()) {
            load.count(topic, topic.partitions().get(partition.getPartition()), -1);
        }
        load.count(topic, partition, 1);
        edited = topic.with(partition);
    }

    private void forget(String id) {
        TopicImage topic = find(id);
        if (topic != null) {
            leave(topic);
            edited = null;
            topics = topics.minus(id);
        }
    }

    /** Takes a topic out of all that is derived from it. */
    private void leave(TopicImage topic) {
        if (topic.isLive()) {
            liveIds = liveIds.minus(topic.name());
        } else {
            deletedIds = deletedIds.minus(topic.id());
        }
        topic.partitions().forEach(partition -> load.count(topic, partition, -1));
    }

    /** Returns a topic in any state, with the records so far. */
    public @Nullable TopicImage find(String id) {
        if (edited != null && edited.id().equals(id)) {
            return edited;
        }
        putBackEdited();
        return topics.get(id);
    }

    private void putBackEdited() {
        if (edited != null) {
            topics = topics.plus(edited.id(), edited);
            edited = null;
        }
    }
}
