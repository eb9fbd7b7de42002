package io.millrace.operator.groups;

import static io.millrace.operator.resources.Resources.group;
import static io.millrace.operator.resources.Resources.in;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.millrace.api.GroupSpecs;
import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.crd.GroupResource;
import io.millrace.crd.GroupStatus;
import io.millrace.crd.GroupStatus.LastReset;
import io.millrace.internal.v1.ClaimGroupRequest;
import io.millrace.internal.v1.GroupOwner;
import io.millrace.internal.v1.ListedGroup;
import io.millrace.operator.Tenants;
import io.millrace.operator.groups.GroupPlanner.Situation;
import io.millrace.operator.resources.Installation;
import io.millrace.operator.resources.Trimming;
import io.millrace.operator.resources.Verdict;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Group;
import io.millrace.v1.GroupMode;
import io.millrace.v1.GroupSpec;
import io.millrace.v1.OffsetChange;
import io.millrace.v1.QueueCounts;
import io.millrace.v1.ResetGroupResponse;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The steps and statuses for views that a real cluster shows only for a moment. */
class GroupPlannerTest {
    private final Installation installation = new Installation("own", "millrace", Tenants.parse("own", "{}", 10));
    private final GroupStatuses statuses = new GroupStatuses(installation, Clock.SYSTEM);
    private final Sightings sightings = new Sightings();
    private boolean halted;
    private Optional<Verdict> refusal = Optional.empty();

    @Test
    void aNewOperatorSaysNothingUntilItHasAListingOrHasLongHadNone() {
        assertThat(plan(bound("a", 0, ""))).isEqualTo("Wait");
        sightings.listingFailed("down", 0);
        assertThat(plan(bound("a", 0, ""))).isEqualTo("Wait");
        sightings.listingFailed("down", Sightings.PATIENCE_MS);
        assertThat(plan(bound("a", 0, ""))).isEqualTo("Unavailable");
        list();
        assertThat(plan(bound("a", 0, ""))).isEqualTo("Claim");
        halted = true;
        assertThat(plan(bound("a", 0, ""))).isEqualTo("ControllerHalted");
    }

    @Test
    void nothingIsClaimedUntilTheResourceIsBoundToThisInstallation() {
        list();
        assertThat(plan(group("a", 0, "{}"))).isEqualTo("Pending");
    }

    @Test
    void aTenantsGroupMentionsOnlyItsOwnNamesOrWinsNothing() {
        list();
        String own = "{cluster: own/millrace, groupId: shop.g%s}";
        GroupResource rightful = in("shop", group("b", 5, own.formatted(", topics: [shop.a]")));
        assertThat(plan(in("shop", bound("a", 0, "")))).isEqualTo("BeyondTenant");
        for (String fields : List.of(
                ", topics: [shop.a, b]",
                ", deadLetterTopic: b",
                ", reset: {number: 1, position: Latest, topics: [b]}",
                ", reset: {number: 1, offsets: [{topic: b, partition: 0, offset: 0}]}")) {
            GroupResource older = in("shop", group("a", 0, own.formatted(fields)));
            assertThat(plan(older, rightful)).as(fields).isEqualTo("BeyondTenant");
            assertThat(plan(rightful, older)).as(fields).isEqualTo("Claim");
        }
    }

    @ParameterizedTest(name = "{0} topics")
    @ValueSource(ints = {1, 3_000})
    void aGroupStopsWritingDeadLettersToATopicThatItsTenantHasLost(int topics) {
        String spec = "{cluster: own/millrace, groupId: shop.g, paused: true, deadLetterTopic: lost, topics: %s}"
                .formatted(Collections.nCopies(topics, "shop.a"));
        GroupResource resource = Trimming.serialization(installation.tenants())
                .unmarshal(new KubernetesSerialization().asJson(in("shop", group("a", 0, spec))), GroupResource.class);
        ListedGroup.Builder held = listed("a", 1, 0).toBuilder();
        held.getGroupBuilder().setName("shop.g").setDeadLetterTopic("lost");
        Supplier<GroupPlanner.Step> step = () -> {
            list(held.build());
            Situation now = new Situation(false, sightings.coverage(), sightings.of("shop.g"), Optional.empty());
            return new GroupPlanner(installation).plan(resource, List.of(resource), now);
        };

        ClaimGroupRequest claim = ((GroupPlanner.Claim) step.get()).request();
        assertThat(claim.hasSpec()).as("nothing of a refused spec takes effect").isFalse();
        assertThat(claim.getOwner().getGeneration()).isZero();

        held.setOwner(claim.getOwner());
        assertThat(((GroupPlanner.Report) step.get()).ready().reason()).isEqualTo("BeyondTenant");
    }

    @Test
    void everyOtherGenerationIsClaimedAndTheOneInForceIsNot() {
        GroupResource resource = bound("a", 0, "");
        list(listed("a", 1, 0));
        assertThat(plan(resource)).isEqualTo("Available");
        list(listed("a", 2, 0));
        assertThat(plan(resource)).as("restored from a backup").isEqualTo("Claim");
        resource.getMetadata().setGeneration(3L);
        assertThat(plan(resource)).isEqualTo("Claim");
    }

    @Test
    void aResetIsAskedForUntilItsNumberIsStored() {
        GroupResource resource = bound("a", 0, ", reset: {number: 2, position: Earliest}");
        list(listed("a", 1, 1));
        assertThat(plan(resource)).isEqualTo("Claim");
        var claim = (GroupPlanner.Claim) new GroupPlanner(installation).plan(resource, List.of(resource), now());
        refusal = Optional.of(
                GroupPlanner.refused(claim.request(), MillraceException.invalidField("topics", "is empty")));
        assertThat(plan(resource)).isEqualTo("ResetPending");
        refusal = Optional.of(GroupPlanner.refused(
                claim.request(), new MillraceException(ErrorReason.ERROR_REASON_GROUP_NOT_EMPTY, "has Kafka clients")));
        assertThat(plan(resource)).isEqualTo("KafkaClients");
        refusal = Optional.of(GroupPlanner.refused(
                claim.request(),
                new MillraceException(ErrorReason.ERROR_REASON_GROUP_NOT_EMPTY, "has members").with("field", "mode")));
        assertThat(plan(resource)).isEqualTo("ModePending");
        for (long stored : new long[] {2, 3}) {
            list(listed("a", 1, stored));
            assertThat(plan(resource)).isEqualTo("Available");
        }
    }

    @Test
    void theOlderWinsAndATieGoesToTheOwner() {
        list(listed("b", 1, 0));
        assertThat(plan(bound("a", 0, ""), bound("b", 1, ""))).isEqualTo("Claim");
        assertThat(plan(bound("b", 1, ""), bound("a", 0, ""))).isEqualTo("Conflict");
        assertThat(plan(bound("a", 0, ""), bound("b", 0, ""))).isEqualTo("Conflict");
    }

    @Test
    void aNewOperatorSettlesNoTieWhileTheOwnersCoordinatorIsAway() {
        sightings.listed(List.of(), "no leader", 0);
        assertThat(plan(bound("a", 0, ""), bound("b", 0, ""))).isEqualTo("Wait");
        assertThat(plan(bound("a", 0, ""))).as("without a rival").isEqualTo("Claim");
        list(listed("b", 1, 0));
        assertThat(plan(bound("a", 0, ""), bound("b", 0, ""))).isEqualTo("Conflict");
    }

    @Test
    void anOwnerThatTheWatchLacksKeepsTheGroupUntilItIsReleased() {
        list(listed("unseen", 1, 0));
        assertThat(plan(bound("a", 0, ""))).isEqualTo("Pending");
        sightings.released("g", "unseen");
        assertThat(plan(bound("a", 0, ""))).isEqualTo("Claim");
    }

    @Test
    void aFailoverChangesNothingAndAnOutageTakesTheFiguresAway() {
        GroupResource resource = bound("a", 0, "");
        list(listed("a", 1, 0));
        sightings.listed(List.of(), "no leader", 0);
        assertThat(plan(resource)).isEqualTo("Available");
        assertThat(status(resource).lag()).isEqualTo(7);
        sightings.listed(List.of(), "no leader", Sightings.PATIENCE_MS);
        assertThat(plan(resource)).isEqualTo("Unavailable");
        assertThat(status(resource).lag()).isNull();
        sightings.listed(List.of(listed("a", 1, 0)), "another has no leader", Sightings.PATIENCE_MS + 1);
        assertThat(plan(resource)).isEqualTo("Available");
    }

    @Test
    void aListingThatBeganBeforeAClaimOrAReleaseUndoesNeither() {
        list();
        sightings.listingBegins();
        sightings.claimed(listed("a", 1, 0).getGroup(), listed("a", 1, 0).getOwner(), null);
        assertThat(sightings.listed(List.of(), "", 0)).isEmpty();
        assertThat(plan(bound("a", 0, ""))).isEqualTo("Available");

        sightings.listingBegins();
        sightings.released("g", "a");
        sightings.listed(List.of(listed("a", 1, 0)), "", 0);
        assertThat(sightings.of("g")).isEmpty();
    }

    @Test
    void aResetsSummaryIsBoundedAndOutlivesListingsAndOperators() {
        GroupResource resource = bound("a", 0, "");
        LastReset summary = statuses.summary(
                1,
                ResetGroupResponse.newBuilder()
                        .setPartitions(500)
                        .addAllChanges(Collections.nCopies(500, OffsetChange.getDefaultInstance()))
                        .build());
        assertThat(summary.changes()).hasSize(LastReset.MAX_CHANGES);
        sightings.claimed(listed("a", 1, 1).getGroup(), listed("a", 1, 1).getOwner(), summary);
        list(listed("a", 1, 1));
        resource.setStatus(status(resource));
        assertThat(resource.reported().lastReset()).isEqualTo(summary);

        list();
        assertThat(status(resource).lastReset()).isEqualTo(summary);
        list(listed("a", 1, 1));
        assertThat(status(resource).lastReset()).isEqualTo(summary);
        list(listed("a", 1, 2));
        assertThat(status(resource).lastReset()).isEqualTo(new LastReset(2, null, null, null));
    }

    @Test
    void aQueuesCountsReachTheStatusAndAnUnknownBacklogIsLeftOut() {
        GroupResource resource = bound("a", 0, "");
        ListedGroup.Builder group = listed("a", 1, 0).toBuilder();
        list(group.build());
        assertThat(status(resource).counts()).isNull();

        group.getGroupBuilder()
                .setMode(GroupMode.GROUP_MODE_QUEUE)
                .setCounts(QueueCounts.newBuilder()
                        .setInFlight(1)
                        .setRedelivered(2)
                        .setDeadLettered(3)
                        .setDeadLettersWaiting(4));
        list(group.build());
        assertThat(status(resource).counts()).isEqualTo(new GroupStatus.Counts(null, 1L, 2L, 3, 4));
    }

    @Test
    void aSpecThatNoBrokerWouldTakeIsReportedAndNotSent() {
        list();
        for (String field : List.of(
                "assignor: FromALaterRelease",
                "sessionTimeout: 1h",
                "topics: [a], deadLetterTopic: a",
                "topics: [__consumer_offsets]",
                "reset: {number: 1, time: soon}")) {
            assertThat(plan(bound("a", 0, ", " + field))).as(field).isEqualTo("InvalidSpec");
        }
    }

    @Test
    void everySettingReachesItsFieldAndTheRestStayUnset() {
        assertThat(read("")).isEqualTo(GroupSpec.getDefaultInstance());
        GroupSpec spec = read(", topics: [a, b], mode: Ordered, assignor: RoundRobin, startFrom: Latest,"
                + " onOutOfRange: Fail, sessionTimeout: 45s, processingTimeout: 1d, paused: true,"
                + " leaseTime: 2m, maxDeliveries: 3, deadLetterTopic: dead, maxInFlight: 9,"
                + " reset: {number: 3, time: '1970-01-01T01:00:02+01:00', topics: [a]}");
        assertThat(String.join(" ", GroupSpecs.fieldsOf(spec).values()))
                .isEqualTo("[a, b] Ordered RoundRobin Latest Fail 45s 1d 2m 3 dead 9 true");
        assertThat(spec.getReset().getTarget().getTimestampMs()).isEqualTo(2_000);
        assertThat(spec.getReset().getTarget().getTopicsList()).containsExactly("a");
    }

    private static GroupSpec read(String more) {
        return GroupSpecReader.read(bound("a", 0, more).settings());
    }

    private static GroupResource bound(String name, int second, String more) {
        return group(name, second, "{cluster: own/millrace, groupId: g" + more + "}");
    }

    private static ListedGroup listed(String owner, long generation, long resetNumber) {
        return ListedGroup.newBuilder()
                .setGroup(Group.newBuilder().setName("g").setLag(7).setResetNumber(resetNumber))
                .setOwner(GroupOwner.newBuilder()
                        .setNamespace("own")
                        .setName(owner)
                        .setUid(owner)
                        .setGeneration(generation))
                .build();
    }

    private void list(ListedGroup... groups) {
        sightings.listingBegins();
        sightings.listed(List.of(groups), "", 0);
    }

    private Situation now() {
        return new Situation(halted, sightings.coverage(), sightings.of("g"), refusal);
    }

    private GroupStatus status(GroupResource resource) {
        return statuses.of(resource, Verdict.PENDING, now().heldBy(resource));
    }

    /** Plans for the first of the claimants. */
    private String plan(GroupResource... claimants) {
        GroupPlanner.Step step = new GroupPlanner(installation).plan(claimants[0], List.of(claimants), now());
        return step instanceof GroupPlanner.Report report
                ? report.ready().reason()
                : step.getClass().getSimpleName();
    }
}
