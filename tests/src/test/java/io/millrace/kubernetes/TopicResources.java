package io.millrace.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.millrace.crd.Condition;
import io.millrace.crd.TopicResource;
import io.millrace.crd.TopicStatus;
import io.millrace.tests.Eventually;
import java.util.List;

/** A cluster's Topic resources, each written namespace/name. */
record TopicResources(TestCluster cluster) {
    void apply(String path, String spec) {
        String[] parts = path.split("/", -1);
        cluster.apply("---\n{apiVersion: millrace.io/v1, kind: Topic, metadata: {namespace: %s, name: %s}, spec: %s}\n"
                .formatted(parts[0], parts[1], spec));
    }

    Resource<TopicResource> at(String path) {
        String[] parts = path.split("/", -1);
        return cluster.client()
                .resources(TopicResource.class)
                .inNamespace(parts[0])
                .withName(parts[1]);
    }

    void delete(String path) {
        assertThat(at(path).delete()).isNotEmpty();
    }

    TopicStatus status(String path) {
        TopicResource resource = at(path).get();
        assertThat(resource).as(path).isNotNull();
        assertThat(resource.reported().observedGeneration())
                .as("the observed generation of " + path)
                .isEqualTo(resource.getMetadata().getGeneration());
        return resource.reported();
    }

    /** Waits until the Ready condition of the current generation has this reason, and returns its message. */
    String await(String path, String reason) {
        Condition[] ready = new Condition[1];
        Eventually.holds(() -> {
            ready[0] = status(path).conditions().stream()
                    .filter(condition -> condition.type().equals("Ready"))
                    .findFirst()
                    .orElseThrow();
            assertThat(ready[0].reason()).as(path + ": " + ready[0]).isEqualTo(reason);
        });
        assertThat(ready[0].status()).isEqualTo(reason.equals("Available") ? "True" : "False");
        return ready[0].message();
    }

    /** Returns the topic's id once it is ready. */
    String applyReady(String path, String spec) {
        apply(path, spec);
        await(path, "Available");
        return status(path).topicId();
    }

    /** Waits for an Event in any namespace. */
    void awaitEvent(String reason, String... words) {
        Eventually.holds(() ->
                assertThat(events(reason)).anySatisfy(text -> assertThat(text).contains(words)));
    }

    private List<String> events(String reason) {
        return cluster.client().v1().events().inAnyNamespace().withField("reason", reason).list().getItems().stream()
                .map(Event::getMessage)
                .toList();
    }
}
