package io.millrace.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.api.MillraceException;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.ClaimTopic;
import io.millrace.internal.v1.Ownership;
import io.millrace.internal.v1.TopicOwner;
import io.millrace.v1.ErrorReason;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** The operator decides from a view that may be stale, so the controller checks what each request assumes. */
class TopicClaimsTest {
    private final ScriptedCluster cluster = new ScriptedCluster(2);

    @Test
    void defaultReplicasFollowTheWantedSizeAndWaitForIt() {
        assertThatThrownBy(() -> claim("a", claim -> claim.setWantedBrokers(5)))
                .hasMessageContaining("3 replicas, and 2 of those brokers have joined");
        cluster.join(2, "");
        claim("a", claim -> claim.setWantedBrokers(5));
        assertThat(cluster.partition().getReplicasCount()).isEqualTo(3);
    }

    @Test
    void aClaimThatMissedAnotherChangesNothing() {
        claim("a", _ -> {});
        assertThatThrownBy(() -> claim("b", claim -> claim.getSpecBuilder().setPartitions(9)))
                .hasMessageContaining("has changed since");
        assertThat(cluster.topic().resource()).isEqualTo("shop/a");
        assertThat(cluster.partitions()).hasSize(1);
    }

    @Test
    void aClaimWhoseSpecIsRefusedOwnsNothing() {
        cluster.apply("t", spec -> spec.setPartitions(3));
        assertThatThrownBy(() -> claim("a", claim -> claim.getSpecBuilder().setPartitions(1)))
                .hasMessageContaining("may only grow");
        assertThat(release("a", true).hasTopicChange()).isFalse();
        assertThat(cluster.topic().hasResource()).isFalse();
    }

    @Test
    void onlyAClaimFromAnotherNamespaceNeedsRoomInAShareThoughItAddsNothing() {
        claim("a", _ -> {});
        cluster.shares = (_, _, added) -> {
            throw new MillraceException(ErrorReason.ERROR_REASON_TOO_MANY_PARTITIONS, "no room for " + added);
        };

        claim("b", claim -> claim.setPreviousOwnerUid("a"));
        assertThatThrownBy(() -> claim(
                        "c",
                        claim ->
                                claim.setPreviousOwnerUid("b").getOwnerBuilder().setNamespace("bank")))
                .hasMessageContaining("no room for 0");
        assertThat(cluster.topic().resource()).isEqualTo("shop/b");
    }

    @Test
    void onlyTheRecordedOwnerReleasesATopic() {
        claim("a", _ -> {});
        claim("b", claim -> claim.setPreviousOwnerUid("a"));
        assertThat(release("a", true).hasTopicChange()).isFalse();
        assertThatThrownBy(() -> cluster.apply("t", spec -> spec.setPartitions(2)))
                .hasMessageContaining("kubectl edit topics.millrace.io b -n shop");

        release("b", false);
        cluster.apply("t", spec -> spec.setPartitions(2));
        assertThat(cluster.topic().isOrphan()).isTrue();
    }

    @Test
    void aMirrorFromBeforeTheTrashCannotClaimTheTopicThatCameBack() {
        cluster.apply("t", _ -> {});
        long life = cluster.topic().record().getStateVersion();
        Consumer<ClaimTopic.Builder> mirror =
                claim -> claim.setStateVersion(life).getOwnerBuilder().setOwnership(Ownership.OWNERSHIP_MIRRORED);
        claim("a", mirror);
        cluster.change(request -> request.getDeleteTopicBuilder().setName("t"));
        cluster.change(request -> request.getUndeleteTopicBuilder().setName("t"));

        assertThatThrownBy(() -> claim("a", mirror)).hasMessageContaining("has changed since");
        assertThat(release("a", true).hasTopicChange()).isFalse();
    }

    private void claim(String resource, Consumer<ClaimTopic.Builder> how) {
        cluster.change(request -> how.accept(request.getClaimTopicBuilder()
                .setName("t")
                .setWantedBrokers(2)
                .setOwner(TopicOwner.newBuilder()
                        .setNamespace("shop")
                        .setName(resource)
                        .setUid(resource)
                        .setOwnership(Ownership.OWNERSHIP_APPLIED))));
    }

    private ChangeResponse release(String uid, boolean delete) {
        return cluster.change(request -> request.getReleaseTopicBuilder()
                .setTopicId(cluster.topic().id())
                .setOwnerUid(uid)
                .setDelete(delete));
    }
}
