package io.millrace.controller.image;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.api.TopicNames;
import io.millrace.base.Invariant;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.ClusterRecord;
import io.millrace.internal.v1.Commit;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.ProducerIdsRecord;
import io.millrace.internal.v1.Snapshot;
import io.millrace.internal.v1.TermRecord;
import io.millrace.v1.AccessPolicy;
import io.millrace.v1.ErrorReason;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.pcollections.PSortedMap;
import org.pcollections.PSortedSet;
import org.pcollections.TreePMap;
import org.pcollections.TreePSet;

/**
 * All of a cluster's metadata at one version. It changes only by applying records, and shares structure with the
 * image before it, so a change costs what it touches.
 *
 * @param clusterId empty until the first broker has registered
 * @param terms the latest ones, oldest first
 * @param topics by id, in every state
 * @param liveIds the id of each live topic, by name
 * @param deletedIds the ids of the other topics
 * @param policies by name
 */
public record ClusterImage(
        long version,
        String clusterId,
        int featureLevel,
        List<TermRecord> terms,
        long nextProducerId,
        PSortedMap<Integer, BrokerRecord> brokers,
        PSortedMap<String, TopicImage> topics,
        PSortedMap<String, String> liveIds,
        PSortedSet<String> deletedIds,
        PSortedMap<String, AccessPolicy> policies,
        ClusterLoad load) {

    /** What a recovery adds to the version of the metadata, and to that of each partition. */
    public static final long RECOVERY_LEAP = 1_000_000;

    public static final ClusterImage EMPTY = new ClusterImage(
            0,
            "",
            1,
            List.of(),
            0,
            TreePMap.empty(),
            TreePMap.empty(),
            TreePMap.empty(),
            TreePSet.empty(),
            TreePMap.empty(),
            ClusterLoad.NONE);

    public static ClusterImage of(Snapshot snapshot) {
        return EMPTY.apply(snapshot.getVersion(), snapshot.getRecordsList());
    }

    public @Nullable TopicImage findLive(String name) {
        String id = liveIds.get(name);
        return id == null ? null : topics.get(id);
    }

    /**
     * Returns the live topic that a request names.
     *
     * @param expectedId empty, or the id that the topic must have
     * @throws MillraceException if there is no such topic
     */
    public TopicImage requireLive(String name, String expectedId) {
        TopicImage topic = findLive(name);
        if (topic == null) {
            TopicNames.check(name);
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND,
                            "topic " + Text.quote(name) + " does not exist; check the name, or create it")
                    .with("topic", name);
        }
        if (!expectedId.isEmpty() && !expectedId.equals(topic.id())) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_TOPIC_RECREATED,
                            "topic " + Text.quote(name) + " now has id " + topic.id() + ", not "
                                    + Text.quote(expectedId) + "; it was deleted and created again, so saved"
                                    + " positions do not apply to it")
                    .with("topic", name)
                    .with("topic_id", topic.id());
        }
        return topic;
    }

    public TopicImage topic(String id) {
        return Invariant.present(topics.get(id), "topic");
    }

    /** By name. */
    public List<TopicImage> liveTopics() {
        return liveIds.values().stream().map(this::topic).toList();
    }

    /** By name, and without a look at any other. */
    public Stream<TopicImage> liveTopicsStartingWith(String prefix) {
        return liveIds.tailMap(prefix).entrySet().stream()
                .takeWhile(entry -> entry.getKey().startsWith(prefix))
                .map(entry -> topic(entry.getValue()));
    }

    /** For passes that need no order, and so no look-up for each topic. */
    public List<TopicImage> liveTopicsById() {
        return topics.values().stream().filter(TopicImage::isLive).toList();
    }

    /** The live topics by name, and then those in the trash whose replicas are open. */
    public List<TopicImage> openTopics() {
        return Stream.concat(
                        liveIds.values().stream().map(this::topic),
                        deletedTopics().filter(TopicImage::isEvacuating))
                .toList();
    }

    /** Those in the trash and those that are purged, by id. */
    public Stream<TopicImage> deletedTopics() {
        return deletedIds.stream().map(this::topic);
    }

    /** The names of the policies that come from the resources of a namespace. */
    public List<String> policiesOf(String namespace) {
        String prefix = ResourcePaths.of(namespace, "");
        return policies.tailMap(prefix).keySet().stream()
                .takeWhile(name -> name.startsWith(prefix))
                .toList();
    }

    /** The id of the term that committed this version; 0 for none. */
    public long term() {
        return terms.isEmpty() ? 0 : terms.getLast().getId();
    }

    /** The version of a recovery since {@code seenVersion} after which the broker's logs are not to be trusted. */
    public OptionalLong estrangedAt(int broker, long seenVersion) {
        return terms.stream()
                .filter(term -> term.getEstrangedBrokersList().contains(broker))
                .mapToLong(TermRecord::getFirstVersion)
                .filter(first -> first > seenVersion)
                .max();
    }

    public long epochOffset() {
        return terms.isEmpty() ? 0 : terms.getLast().getEpochOffset();
    }

    /** Whether this image grew out of the one that a term committed as a version. True if that is too old to tell. */
    public boolean descendsFrom(long term, long earlierVersion) {
        long known = termOf(earlierVersion);
        return earlierVersion <= version && (known == 0 || known == term);
    }

    /** The same for an image that may be another cluster's. Every image grew from version 0. */
    public boolean grewFrom(String cluster, long term, long earlierVersion) {
        return earlierVersion == 0 || (clusterId.equals(cluster) && descendsFrom(term, earlierVersion));
    }

    /** The id of the term that committed a version up to this one; 0 if that is too old to tell. */
    public long termOf(long earlierVersion) {
        return terms.reversed().stream()
                .filter(known -> known.getFirstVersion() <= earlierVersion)
                .mapToLong(TermRecord::getId)
                .findFirst()
                .orElse(0);
    }

    public BrokerRecord broker(int id) {
        return Invariant.present(brokers.get(id), "broker");
    }

    /** Whether a broker is registered, in this incarnation. */
    public boolean isCurrent(int brokerId, String incarnation) {
        BrokerRecord broker = brokers.get(brokerId);
        return broker != null && broker.getIncarnation().equals(incarnation);
    }

    /** Whether a broker may be forgotten: it is leaving and fenced, and no topic in any state names it. */
    public boolean hasLeft(int brokerId) {
        BrokerRecord broker = brokers.get(brokerId);
        return broker != null
                && broker.getLeaving()
                && broker.getFenced()
                && load.on(brokerId).replicas() == 0
                && deletedTopics().noneMatch(topic -> topic.hasReplicaOn(brokerId));
    }

    /** Whether a broker is registered and not fenced. False for -1, which stands for no leader. */
    public boolean isLive(int brokerId) {
        BrokerRecord broker = brokers.get(brokerId);
        return broker != null && !broker.getFenced();
    }

    /** Whether a broker is live and not stopping, and so may join an ISR or be handed a leadership. */
    public boolean isActive(int brokerId) {
        return isLive(brokerId) && !broker(brokerId).getStopping();
    }

    public ClusterImage apply(Commit commit) {
        if (commit.getReplacesAll()) {
            Invariant.check(commit.getVersion() > version, "versions rise");
            return EMPTY.apply(commit.getVersion(), commit.getRecordsList());
        }
        Invariant.check(commit.getVersion() == version + 1, "commits are applied in order");
        return apply(commit.getVersion(), commit.getRecordsList());
    }

    /** Applies records and takes {@code newVersion}, which stays the same while a commit is being put together. */
    public ClusterImage apply(long newVersion, List<MetadataRecord> records) {
        NextImage next = new NextImage(this);
        records.forEach(next::apply);
        return next.build(newVersion);
    }

    /** Applies commits in order. */
    public ClusterImage applyAll(List<Commit> commits) {
        ClusterImage image = this;
        for (Commit commit : commits) {
            image = image.apply(commit);
        }
        return image;
    }

    public Snapshot toSnapshot() {
        Snapshot.Builder snapshot = Snapshot.newBuilder().setVersion(version);
        snapshot.addRecordsBuilder()
                .setCluster(ClusterRecord.newBuilder().setClusterId(clusterId).setFeatureLevel(featureLevel));
        snapshot.addRecordsBuilder()
                .setProducerIds(ProducerIdsRecord.newBuilder().setNextId(nextProducerId));
        terms.forEach(term -> snapshot.addRecordsBuilder().setTerm(term));
        brokers.values().forEach(broker -> snapshot.addRecordsBuilder().setBroker(broker));
        policies.values().forEach(policy -> snapshot.addRecordsBuilder().setPolicy(policy));
        for (TopicImage topic : topics.values()) {
            snapshot.addRecords(MetadataRecord.newBuilder().setTopic(topic.record()));
            topic.partitions()
                    .forEach(partition ->
                            snapshot.addRecords(MetadataRecord.newBuilder().setPartition(partition)));
        }
        return snapshot.build();
    }
}
