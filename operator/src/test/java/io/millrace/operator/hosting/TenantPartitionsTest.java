package io.millrace.operator.hosting;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.Ownership;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TopicOwner;
import io.millrace.internal.v1.TopicRecord;
import io.millrace.internal.v1.TopicState;
import io.millrace.operator.Tenants;
import io.millrace.v1.AccessPolicy;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.pcollections.PSortedMap;

class TenantPartitionsTest {
    private static final TopicOwner CLIENT = TopicOwner.getDefaultInstance();

    private final TenantPartitions shares = new TenantPartitions(Tenants.parse(
            "own",
            "{\"legacy\": {\"prefixes\": [\"a-\", \"b-\", \"b-1\", \"a-\"]}, \"any\": {\"prefixes\": [\"*\"]}}",
            10));
    private ClusterImage image = ClusterImage.EMPTY;

    @Test
    void theTopicsOfClientsAndOfResourcesCountTogetherUnderEveryPrefix() {
        grantIn("legacy");
        create(CLIENT, "a-1", 4);
        create(resourceIn("legacy"), "b-1", 4);

        assertThatThrownBy(() -> create(CLIENT, "b-2", 3))
                .hasMessageContaining("namespace legacy would have 11 partitions, and may have 10");
        assertThatThrownBy(() -> create(resourceIn("legacy"), "a-2", 3)).hasMessageContaining("would have 11");
        create(CLIENT, "b-2", 2);
        create(resourceIn("own"), "a-3", 50);
        create(resourceIn("shop"), "shop.a", 10);
    }

    @Test
    void aDottedNameIsATenantsOnlyOnceThatNamespaceGrantsSomething() {
        grantIn("own");
        grantIn("shopping");
        create(CLIENT, "shop.a", 20);
        create(CLIENT, "own.a", 20);

        grantIn("shop");
        assertThatThrownBy(() -> create(CLIENT, "shop.b", 1)).hasMessageContaining("would have 21");
    }

    @Test
    void aTenantThatMayClaimAnyNamePaysForItsResourcesAlone() {
        grantIn("any");
        create(CLIENT, "x", 20);
        create(resourceIn("any"), "y", 10);

        assertThatThrownBy(() -> create(resourceIn("any"), "z", 1)).hasMessageContaining("would have 11");
    }

    @Test
    void aTenantThatMayClaimAnyNamePaysForWhatItAdopts() {
        create(resourceIn("any"), "mine", 6);
        create(CLIENT, "small", 4);
        create(resourceIn("own"), "large", 5);

        adopt("any", "small", 0);
        assertThatThrownBy(() -> adopt("any", "small", 1)).hasMessageContaining("would have 11");
        assertThatThrownBy(() -> adopt("any", "large", 0)).hasMessageContaining("would have 11");
        adopt("any", "mine", 4);
    }

    @Test
    void aTenantThatIsPastItsLimitMayAdoptWhatCountsAlready() {
        create(resourceIn("own"), "shop.a", 20);

        adopt("shop", "shop.a", 0);
        assertThatThrownBy(() -> adopt("shop", "shop.a", 1)).hasMessageContaining("would have 21");
    }

    @Test
    void countingReadsNoTopicOfAnother() {
        List.of("a", "shop", "shop.a", "shop.b", "shopping.a", "z").forEach(name -> create(CLIENT, name, 5));
        List<String> reads = new ArrayList<>();
        watchTopics(reads);

        assertThatThrownBy(() -> create(resourceIn("shop"), "shop.c", 1)).hasMessageContaining("would have 11");
        assertThat(reads).containsExactly("get[shop.a]", "get[shop.b]");
    }

    @SuppressWarnings("unchecked")
    private void watchTopics(List<String> reads) {
        PSortedMap<String, TopicImage> topics = image.topics();
        var watched = (PSortedMap<String, TopicImage>) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {PSortedMap.class}, (_, method, arguments) -> {
                    reads.add(method.getName() + Arrays.toString(arguments));
                    return method.invoke(topics, arguments);
                });
        image = new ClusterImage(
                image.version(),
                image.clusterId(),
                image.featureLevel(),
                image.terms(),
                image.nextProducerId(),
                image.brokers(),
                watched,
                image.liveIds(),
                image.deletedIds(),
                image.policies(),
                image.load());
    }

    /** Only asks. */
    private void adopt(String namespace, String name, int added) {
        TopicImage topic = image.requireLive(name, "");
        shares.requireRoomFor(
                image,
                topic.with(topic.record().toBuilder()
                        .setOwner(resourceIn(namespace))
                        .build()),
                added);
    }

    private void grantIn(String namespace) {
        apply(List.of(MetadataRecord.newBuilder()
                .setPolicy(AccessPolicy.newBuilder().setName(namespace + "/grant"))
                .build()));
    }

    private void create(TopicOwner owner, String name, int partitions) {
        TopicRecord topic = TopicRecord.newBuilder()
                .setId(name)
                .setName(name)
                .setOwner(owner)
                .setState(TopicState.TOPIC_STATE_LIVE)
                .build();
        shares.requireRoomFor(image, TopicImage.of(topic), partitions);
        List<MetadataRecord> records = new ArrayList<>();
        records.add(MetadataRecord.newBuilder().setTopic(topic).build());
        for (int index = 0; index < partitions; index++) {
            records.add(MetadataRecord.newBuilder()
                    .setPartition(PartitionRecord.newBuilder().setTopicId(name).setPartition(index))
                    .build());
        }
        apply(records);
    }

    private void apply(List<MetadataRecord> records) {
        image = image.apply(image.version() + 1, records);
    }

    private static TopicOwner resourceIn(String namespace) {
        return TopicOwner.newBuilder()
                .setNamespace(namespace)
                .setOwnership(Ownership.OWNERSHIP_APPLIED)
                .build();
    }
}
