package io.millrace.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.api.MillraceException;
import io.millrace.api.TopicNames;
import io.millrace.controller.image.ClusterHealth;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.ClusterLoad;
import io.millrace.controller.image.ImageDescriptions;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.SessionResponse;
import io.millrace.v1.CreateTopicRequest;
import io.millrace.v1.TopicSpec;
import java.lang.reflect.Proxy;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.pcollections.PSortedMap;
import org.pcollections.PVector;

/** What keeps a large cluster's costs in step with its changes, and what keeps it from growing too large. */
class LargeClusterTest {
    private final ScriptedCluster cluster = new ScriptedCluster(3);
    private final TopicChanges topics =
            new TopicChanges(cluster.time, new SplittableRandom(2), Controller.Settings.DEFAULTS);
    private int reads;

    @Test
    void creatingAndDescribingReadNoPartitionOfAnotherTopic() {
        cluster.apply("t", spec -> spec.setPartitions(20));
        ClusterImage image = countingReads();

        ClusterImage after =
                image.apply(image.version(), create(image, "new", 5).records());

        assertThat(ImageDescriptions.cluster(after).getPartitions()).isEqualTo(25);
        assertThat(ClusterHealth.of(after)).isEqualTo(new ClusterHealth(0, 0, 0));
        assertThat(after.brokers().values()).noneMatch(BrokerRecord::getFenced);
        assertThat(reads).isZero();
    }

    @Test
    void plansReadAnUnchangedTopicOnceThoughUnequalRacksStayUneven() {
        cluster.join(3, "small");
        cluster.join(4, "other");
        cluster.apply("t", spec -> spec.setPartitions(30));
        cluster.converge();
        assertThat(cluster.image.load().on(3).replicas())
                .isEqualTo(3 * cluster.image.load().on(0).replicas());
        ClusterImage image = countingReads();
        Survey survey = new Survey();

        for (int plan = 0; plan < 3; plan++) {
            Draft draft = new Draft(image);
            Arrangement.plan(draft, new Outlook(image.brokers().keySet(), Set.of()), survey);
            assertThat(draft.records()).isEmpty();
        }

        assertThat(reads).isEqualTo(1);
    }

    @Test
    void aFailedBrokersLeadershipsGoToManyOthers() {
        ScriptedCluster large = new ScriptedCluster(0);
        IntStream.range(0, 12).forEach(id -> large.join(id, "rack-" + id % 3));
        large.apply("t", spec -> spec.setPartitions(600));

        large.kill(0);

        assertThat(IntStream.range(1, 12)
                        .map(id -> large.image.load().on(id).leaders())
                        .max()
                        .orElseThrow())
                .isBetween(55, 60);
    }

    @Test
    void aBrokerThatReconnectsGetsOnlyWhatItMissedEvenFromANewController() {
        ClusterImage seen = cluster.image;
        cluster.apply("t", spec -> spec.setPartitions(2));
        cluster.takeOver();

        SessionResponse behind = reconnect(0, seen);
        SessionResponse current = reconnect(1, cluster.image);

        assertThat(behind.getMissed().getCommitsCount()).isEqualTo(1);
        assertThat(seen.applyAll(behind.getMissed().getCommitsList())).isEqualTo(cluster.image);
        assertThat(current.hasMissed()).isTrue();
        assertThat(current.getMissed().getCommitsList()).isEmpty();
    }

    @Test
    void aBrokerThatMissedMoreThanIsKeptGetsASnapshot() {
        ClusterImage seen = cluster.image;
        // The store keeps no commit of this size.
        cluster.apply("t", spec -> spec.setPartitions(2_000));
        cluster.takeOver();

        assertThat(ClusterImage.of(reconnect(0, seen).getSnapshot())).isEqualTo(cluster.image);
    }

    @Test
    void theClustersPartitionsAreLimitedButNeverItsOwnTopics() {
        cluster.change(request -> request.setProvideTopic(TopicNames.CONSUMER_OFFSETS));
        ClusterImage image = cluster.image;
        ClusterLoad load = image.load();
        ClusterImage nearlyFull = with(
                image.topics(),
                image.liveIds(),
                new ClusterLoad(load.brokers(), load.partitions() + Capacity.MAX_PARTITIONS - 2, 0, 0));

        assertThatThrownBy(() -> create(nearlyFull, "t", 3))
                .hasMessage(
                        "a cluster may have 200000 partitions, and this one has 199998; use fewer, or delete a topic");
        ClusterImage full =
                nearlyFull.apply(image.version(), create(nearlyFull, "t", 2).records());
        assertThat(topics.provide(full, TopicNames.TRANSACTION_STATE).records()).isNotEmpty();
    }

    @Test
    void theClustersTopicsAreLimited() {
        PSortedMap<String, String> names = cluster.image.liveIds();
        for (int topic = 1; topic < Capacity.MAX_TOPICS; topic++) {
            names = names.plus("topic-" + topic, "");
        }
        ClusterImage nearlyFull = with(cluster.image.topics(), names, cluster.image.load());
        ClusterImage full = nearlyFull.apply(
                nearlyFull.version(), create(nearlyFull, "last", 1).records());

        assertThatThrownBy(() -> create(full, "more", 1))
                .hasMessage("a cluster may have 20000 topics; delete one")
                .isInstanceOfSatisfying(
                        MillraceException.class,
                        refusal -> assertThat(refusal.metadata()).containsEntry("scope", "cluster_topics"));
    }

    private Decision create(ClusterImage image, String name, int partitions) {
        return topics.create(
                image,
                CreateTopicRequest.newBuilder()
                        .setName(name)
                        .setSpec(TopicSpec.newBuilder().setPartitions(partitions))
                        .build());
    }

    private SessionResponse reconnect(int id, ClusterImage seen) {
        ScriptedCluster.Broker broker = cluster.broker(id);
        broker.registration
                .setClusterId(seen.clusterId())
                .setMetadataVersion(seen.version())
                .setMetadataTerm(seen.term());
        return broker.connect().link.received.getFirst();
    }

    /** The cluster's image, in which every pass over the partitions of topic "t" is counted. */
    @SuppressWarnings("unchecked")
    private ClusterImage countingReads() {
        TopicImage topic = cluster.topic();
        var partitions = (PVector<PartitionRecord>) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {PVector.class}, (_, method, arguments) -> {
                    reads++;
                    return method.invoke(topic.partitions(), arguments);
                });
        return with(
                cluster.image.topics().plus(topic.id(), new TopicImage(topic.record(), topic.spec(), partitions)),
                cluster.image.liveIds(),
                cluster.image.load());
    }

    private ClusterImage with(PSortedMap<String, TopicImage> byId, PSortedMap<String, String> names, ClusterLoad load) {
        ClusterImage image = cluster.image;
        return new ClusterImage(
                image.version(),
                image.clusterId(),
                image.featureLevel(),
                image.terms(),
                image.nextProducerId(),
                image.brokers(),
                byId,
                names,
                image.deletedIds(),
                image.policies(),
                load);
    }
}
