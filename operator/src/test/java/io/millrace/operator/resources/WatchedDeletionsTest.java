package io.millrace.operator.resources;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.crd.TopicResource;
import org.junit.jupiter.api.Test;

class WatchedDeletionsTest {
    private final WatchedDeletions<TopicResource> deletions = new WatchedDeletions<>();
    private final TopicResource resource = Resources.topic("a", 0, "{}");

    @Test
    void aResourceThatANewListLacksWasNotSeenToBeDeleted() {
        deletions.present(resource);
        deletions.gone(resource, 0);
        assertThat(deletions.find("a")).isEmpty();
    }

    @Test
    void aDeletionHasAVersionOfItsOwnAndIsKeptForAMinute() {
        deletions.present(resource);
        resource.getMetadata().setResourceVersion("2");
        deletions.gone(resource, 0);
        deletions.forgetOld(60_000);
        assertThat(deletions.find("a")).isPresent();
        deletions.forgetOld(60_001);
        assertThat(deletions.find("a")).isEmpty();
    }
}
