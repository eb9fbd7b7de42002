package io.millrace.operator.resources;

import static io.millrace.operator.resources.Resources.in;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ManagedFieldsEntryBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.millrace.crd.Claimant;
import io.millrace.crd.GroupResource;
import io.millrace.crd.TopicResource;
import io.millrace.crd.TopicSettings;
import io.millrace.operator.Tenants;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TrimmingTest {
    private static final String HUGE = "x".repeat(Trimming.MAX_BYTES);
    private static final KubernetesSerialization PLAIN = new KubernetesSerialization();

    private final Installation installation = new Installation("own", "millrace", Tenants.parse("own", "{}", 10));

    @Test
    void aTenantsResourceKeepsItsSpecAndOnlyTheMetadataThatIsRead() {
        TopicResource sent = in("shop", bloated(Resources.topic("shop.a", 1, "{retention: {time: 9d}}")));

        TopicResource kept = read(sent);

        assertThat(PLAIN.asJson(kept)).hasSizeLessThan(500);
        assertThat(kept.getSpec()).isEqualTo(sent.getSpec());
        assertThat(kept.getMetadata().getAnnotations()).containsOnlyKeys("millrace.io/shorten-retention");
        assertThat(kept.getMetadata())
                .usingRecursiveComparison()
                .ignoringFields("annotations", "labels", "finalizers", "managedFields")
                .isEqualTo(sent.getMetadata());
        assertThat(installation.overstep(kept)).isEmpty();
    }

    @Test
    void aSpecThatIsTooLargeIsRefusedAndKeepsItsClaim() {
        TopicResource kept = read(in(
                "shop",
                Resources.topic(
                        "a", 1, "{topicName: shop.a, deletionPolicy: Retain, kafkaConfigs: {a: " + HUGE + "}}")));

        assertThat(PLAIN.asJson(kept)).hasSizeLessThan(500);
        assertThat(installation.overstep(kept).orElseThrow().message()).contains("may take 128");
        assertThat(installation.recognises(kept)).isTrue();
        assertThat(kept.settings().deletionPolicy()).isEqualTo(TopicSettings.DeletionPolicy.RETAIN);
    }

    @Test
    void manySmallValuesCountForWhatTheyTakeOnTheHeap() {
        assertThat(installation.overstep(read(groupOf(1_000)))).isEmpty();
        assertThat(installation.overstep(read(groupOf(3_000)))).isPresent();
    }

    @Test
    void theInstallationsOwnStayWholeSinceTheOperatorUpdatesThem() {
        TopicResource sent = bloated(Resources.topic("a", 1, "{kafkaConfigs: {a: " + HUGE + "}}"));

        assertThat(PLAIN.asJson(read(sent))).isEqualTo(PLAIN.asJson(sent));
    }

    private static GroupResource groupOf(int topics) {
        return in("shop", Resources.group("shop.g", 1, "{topics: " + Collections.nCopies(topics, "shop.a") + "}"));
    }

    private static TopicResource bloated(TopicResource resource) {
        ObjectMeta metadata = resource.getMetadata();
        metadata.setAnnotations(Map.of("note", HUGE, "millrace.io/shorten-retention", "true"));
        metadata.setLabels(Map.of("a", HUGE));
        metadata.setFinalizers(List.of(HUGE));
        metadata.setManagedFields(
                List.of(new ManagedFieldsEntryBuilder().withManager(HUGE).build()));
        metadata.setDeletionTimestamp("2026-01-02T00:00:00Z");
        return resource;
    }

    @SuppressWarnings("unchecked")
    private <R extends Claimant> R read(R sent) {
        return (R) Trimming.serialization(installation.tenants()).unmarshal(PLAIN.asJson(sent), sent.getClass());
    }
}
