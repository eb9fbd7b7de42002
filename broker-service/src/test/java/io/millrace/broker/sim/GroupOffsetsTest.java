package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.internal.v1.ClaimGroupRequest;
import io.millrace.internal.v1.ReleaseGroupRequest;
import io.millrace.v1.ApplyGroupRequest;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.DeleteGroupRequest;
import io.millrace.v1.DeleteRecordsRequest;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.FetchOffsetsRequest;
import io.millrace.v1.Group;
import io.millrace.v1.GroupPartition;
import io.millrace.v1.GroupSpec;
import io.millrace.v1.GroupState;
import io.millrace.v1.ListGroupsRequest;
import io.millrace.v1.LogPosition;
import io.millrace.v1.OffsetChange;
import io.millrace.v1.OnOutOfRange;
import io.millrace.v1.PauseGroupRequest;
import io.millrace.v1.ResetGroupRequest;
import io.millrace.v1.ResetTarget;
import io.millrace.v1.Skip;
import io.millrace.v1.TimestampType;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What moves a group's offsets, and what must not. */
class GroupOffsetsTest extends GroupScenario {
    private static final ResetTarget EARLIEST = ResetTarget.newBuilder()
            .setPosition(LogPosition.LOG_POSITION_EARLIEST)
            .build();

    @Timings
    void theWindowHoldsDeliveriesBackUntilAcksCome(long seed) {
        start(seed, 1);
        produce("t", 0, "0", "1", "2", "3", "4", "5");
        SimulatedConsume member = idle(a, member("t").setMaxUnackedRecords(4));
        untilSent(member, "0", "1", "2", "3");

        member.ack("t", 0, 1);

        untilSent(member, "0", "1", "2", "3", "4");
    }

    @Timings
    void aLateAckFromBeforeAResetDoesNotCommitTheReplay(long seed) {
        start(seed, 1);
        produce("t", 0, "one", "two");
        SimulatedConsume member = idle(a, member("t"));
        untilSent(member, "one", "two");

        reset(EARLIEST.toBuilder());
        world.advance(1_000);
        member.ack("t", 0, 2);

        untilSent(member, "one", "two", "one", "two");
        assertThat(offsets()).containsExactly(0L);
        member.ack("t", 0, 2);
        until("the replay's commit", () -> offsets().equals(List.of(2L)));
    }

    @Timings
    void aCommitThatIsOvertakenByAResetIsFenced(long seed) {
        start(seed, 1);
        produce("t", 0, "one", "two");
        BrokerHost host = bystander(0);
        RunningBroker asked = coordinator().running();
        SimulatedConsume member = idle(host, member("t"));
        untilSent(member, "one", "two");
        ResetGroupRequest.Builder reset =
                ResetGroupRequest.newBuilder().setGroup("g").setTarget(EARLIEST);
        host.running().process.pause();
        member.ack("t", 0, 2);
        world.advance(10);

        CompletableFuture<?> done = asked.call(() -> asked.core.groups().reset(reset.build()));
        world.advance(4_000);
        cluster.await(done);
        host.running().process.resume();

        untilSent(member, "one", "two", "one", "two");
        assertThat(offsets()).containsExactly(0L);
    }

    @Timings
    void aMemberThatNeverAcknowledgesCannotKeepAResetFromTakingEffect(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        SimulatedConsume member = idle(a, member("t").setDrainTimeoutMs(1_000));
        untilSent(member, "one");

        reset(EARLIEST.toBuilder());
        world.advance(2_000);

        assertThat(member.failure().reason()).isEqualTo(ErrorReason.ERROR_REASON_MEMBER_EXPIRED);
    }

    @Timings
    void aResetFindsTheEndAndATimeAndRefusesAnOffsetOutsideTheLog(long seed) {
        start(seed, threeReplicas().setTimestampType(TimestampType.TIMESTAMP_TYPE_LOG_APPEND_TIME));
        produce("t", 0, "early");
        world.advance(10_000);
        long time = world.time.wallMs() - 3_000;
        produce("t", 0, "late");
        ResetTarget.Builder beyond = ResetTarget.newBuilder();
        beyond.addOffsetsBuilder().setTopic("t").setOffset(3);

        assertRefused(ErrorReason.ERROR_REASON_GROUP_NOT_FOUND, () -> reset(EARLIEST.toBuilder()));
        assertThat(reset(ResetTarget.newBuilder().addTopics("t").setPosition(LogPosition.LOG_POSITION_LATEST))
                        .getChangesList())
                .containsExactly(
                        OffsetChange.newBuilder().setTopic("t").setNewOffset(2).build());
        assertThat(reset(ResetTarget.newBuilder().setTimestampMs(time)).getChangesList())
                .containsExactly(OffsetChange.newBuilder()
                        .setTopic("t")
                        .setOldOffset(2)
                        .setNewOffset(1)
                        .build());
        assertRefused(ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE, () -> reset(beyond));
        assertThat(offsets()).containsExactly(1L);
    }

    @Timings
    void aNumberedResetRunsOnceThroughAFailoverAndARevert(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        GroupSpec.Builder spec = GroupSpec.newBuilder().addTopics("t");
        assertThat(apply(spec).getCreated()).isTrue();
        SimulatedConsume member = working(bystander(0), member());
        untilSent(member, "one");

        spec.getResetBuilder().setNumber(2).setTarget(EARLIEST);
        assertThat(apply(spec).hasReset()).isTrue();
        coordinator().kill();
        assertThat(apply(spec).hasReset()).isFalse();
        spec.getResetBuilder().setNumber(1);
        assertThat(apply(spec).getGroup().getResetNumber()).isEqualTo(2);

        world.advance(5_000);
        untilSent(member, "one", "one");
    }

    @Timings
    void aPausedGroupGetsNothingAndMayStillAcknowledge(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        SimulatedConsume member = idle(a, member("t"));
        untilSent(member, "one");
        PauseGroupRequest.Builder pause = PauseGroupRequest.newBuilder().setGroup("g");

        call(groups -> groups.pause(pause.setPaused(true).build()));
        until("a pause", () -> member.assignment().getPaused());
        produce("t", 0, "two");
        member.ack("t", 0, 1);
        untilSent(member, "one");
        assertThat(describe().getGroup())
                .returns(GroupState.GROUP_STATE_PAUSED, Group::getState)
                .returns(1L, Group::getLag);
        call(groups -> groups.pause(pause.setPaused(false).build()));

        untilSent(member, "one", "two");
    }

    @Timings
    void settingsLimitTheTopicsAndWinOverAJoin(long seed) {
        start(seed, 1);
        cluster.createTopic("t2", threeReplicas().build());
        SimulatedConsume member = idle(a, member().setTopicPattern("t.*").setSessionTimeoutMs(5_000));
        untilHolding(member, 2);

        apply(GroupSpec.newBuilder().addTopics("t").setSessionTimeoutMs(7_000));

        untilHolding(member, 1);
        assertThat(member.assignment().getSessionTimeoutMs()).isEqualTo(7_000);
        untilEnded(idle(b, member("t2")), ErrorReason.ERROR_REASON_INVALID_FIELD);
    }

    @Timings
    void recordsDeletedUnreadAreReportedOrEndTheStream(long seed) {
        start(seed, 1);
        produce("t", 0, "0", "1", "2");
        reset(EARLIEST.toBuilder().addTopics("t"));
        partition.deletionRequested(2);
        cluster.await(a.running()
                .call(() -> a.running()
                        .core
                        .administration()
                        .deleteRecords(DeleteRecordsRequest.newBuilder()
                                .setTopic("t")
                                .setBeforeOffset(2)
                                .build())));

        untilEnded(
                idle(a, member("t").setOnOutOfRange(OnOutOfRange.ON_OUT_OF_RANGE_FAIL)),
                ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE);
        assertThat(offsets()).containsExactly(0L);
        SimulatedConsume member = idle(b, member("t"));

        untilSent(member, "2");
        assertThat(member.deliveries().getFirst().getSkip())
                .returns(0L, Skip::getFromOffset)
                .returns(2L, Skip::getToOffset);
        assertThat(b.running().members.skipped().sum()).isEqualTo(2);
    }

    @Timings
    void aCommitThatTheMemberDidNotAskForKeepsItsMetadata(long seed) {
        start(seed, 1);
        produce("t", 0, "0");
        CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder().setGroup("g");
        commit.addOffsetsBuilder().setTopic("t").setMetadata("mine");
        call(groups -> groups.commit(commit.build()));

        untilSent(idle(a, member("t").setAutoAck(true)), "0");

        assertThat(call(groups -> groups.fetch(
                                FetchOffsetsRequest.newBuilder().setGroup("g").build()))
                        .getOffsets(0))
                .returns(1L, CommittedOffset::getOffset)
                .returns("mine", CommittedOffset::getMetadata);
    }

    @Timings
    void aGroupsLagLeavesOutATopicThatItNoLongerReads(long seed) {
        start(seed, 1);
        cluster.createTopic("former", threeReplicas().build());
        produce("former", 0, "0", "1");
        produce("t", 0, "0");
        reset(EARLIEST.toBuilder().addTopics("former"));
        assertThat(describe().getGroup().getLag()).isEqualTo(2);

        untilSent(idle(a, member("t")), "0");

        assertThat(describe().getGroup().getLag()).isEqualTo(1);
        assertThat(describe().getPartitionsList()).map(GroupPartition::getLag).containsExactly(2L, 1L);
    }

    @Timings
    void aGroupGoesBackToWhereARewrittenLogDiffers(long seed) {
        startWithARewrittenLog(seed);

        SimulatedConsume member = idle(c, member("t"));

        untilSent(member, "new 1", "new 2", "new 3");
        assertThat(member.deliveries().getFirst().getSkip().getCause().getReason())
                .isEqualTo(ErrorReason.ERROR_REASON_LOG_DIVERGED);
    }

    @Timings
    void offsetsNeverApplyToATopicThatWasCreatedAgain(long seed) {
        start(seed, 1);
        produce("t", 0, "old 0", "old 1");
        SimulatedConsume member = idle(a, member("t"));
        untilSent(member, "old 0", "old 1");
        member.ack("t", 0, 1);

        cluster.await(cluster.request(change -> change.getDeleteTopicBuilder().setName("t")));
        cluster.createTopic("t", threeReplicas().build());
        produce("t", 0, "new 0", "new 1", "new 2");
        world.advance(1_000);
        member.ack("t", 0, 2);

        untilSent(member, "old 0", "old 1", "new 0", "new 1", "new 2");
        assertThat(offsets()).containsExactly(0L);
    }

    @Test
    void onlyAGroupThatHasLongBeenEmptyAndHasNoSettingsExpires() {
        start(1, 1);
        ResetTarget target = EARLIEST.toBuilder().addTopics("t").build();
        for (String name : List.of("applied", "busy", "idle")) {
            call(groups -> groups.reset(ResetGroupRequest.newBuilder()
                    .setGroup(name)
                    .setTarget(target)
                    .build()));
        }
        call(groups ->
                groups.apply(ApplyGroupRequest.newBuilder().setGroup("applied").build()));
        idle(a, member("t").setGroup("busy"));

        world.advance(RunningBroker.GROUPS.retentionMs() - 10_000);
        assertThat(names()).containsExactly("applied", "busy", "idle");
        world.advance(RunningBroker.GROUPS.retentionMs() / 2);

        assertThat(names()).containsExactly("applied", "busy");
    }

    @Timings
    void aGroupWithAResourceRefusesOthersEditsAndOutlivesItWithItsOffsets(long seed) {
        start(seed, 1);
        ClaimGroupRequest.Builder claim = ClaimGroupRequest.newBuilder().setGroup("g");
        claim.getOwnerBuilder().setNamespace("shop").setName("billing").setUid("uid");
        claim.getSpecBuilder()
                .addTopics("t")
                .setPaused(true)
                .getResetBuilder()
                .setNumber(1)
                .setTarget(EARLIEST);
        call(groups -> groups.claim(claim.build()));
        DeleteGroupRequest delete =
                DeleteGroupRequest.newBuilder().setGroup("g").build();
        ReleaseGroupRequest.Builder release =
                ReleaseGroupRequest.newBuilder().setGroup("g").setDeleted(true);

        call(groups -> groups.release(release.setOwnerUid("other").build()));
        assertRefused(ErrorReason.ERROR_REASON_GROUP_MANAGED, () -> apply(GroupSpec.newBuilder()));
        assertRefused(ErrorReason.ERROR_REASON_GROUP_MANAGED, () -> call(groups -> groups.delete(delete)));
        call(groups -> groups.release(release.setOwnerUid("uid").build()));

        assertThat(describe().getGroup())
                .returns(GroupState.GROUP_STATE_EMPTY, Group::getState)
                .returns(1L, Group::getResetNumber);
        assertThat(offsets()).containsExactly(0L);
        call(groups -> groups.delete(delete));
        assertThat(names()).isEmpty();
    }

    @Timings
    void aClaimWithoutASpecTakesOnlyTheDeadLetterTopicAway(long seed) {
        start(seed, 1);
        ClaimGroupRequest.Builder claim = ClaimGroupRequest.newBuilder().setGroup("g");
        claim.getOwnerBuilder().setNamespace("shop").setName("billing").setUid("uid");
        GroupSpec rest = GroupSpec.newBuilder().addTopics("t").setPaused(true).build();
        call(groups -> groups.claim(
                claim.setSpec(rest.toBuilder().setDeadLetterTopic("lost")).build()));

        call(groups -> groups.claim(claim.clearSpec().build()));
        assertThat(describe().getGroup().getSpec()).isEqualTo(rest);

        call(groups ->
                groups.claim(claim.setSpec(GroupSpec.getDefaultInstance()).build()));
        assertThat(describe().getGroup().getSpec()).isEqualTo(GroupSpec.getDefaultInstance());
    }

    @Timings
    void aDeposedCoordinatorGivesNoOldOffsets(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        reset(EARLIEST.toBuilder().addTopics("t"));
        BrokerHost deposed = coordinator();
        RunningBroker other = bystander(0).running();
        isolate(deposed);
        until("another coordinator", () -> offsetsPartition().record().getLeader() >= 0 && coordinator() != deposed);
        CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder().setGroup("g");
        commit.addOffsetsBuilder().setTopic("t").setOffset(1);
        cluster.await(other.call(() -> other.core.groups().commit(commit.build())));

        assertRefused(
                ErrorReason.ERROR_REASON_COORDINATOR_UNAVAILABLE,
                () -> cluster.await(deposed.running()
                        .call(() -> deposed.running()
                                .core
                                .groups()
                                .fetch(FetchOffsetsRequest.newBuilder()
                                        .setGroup("g")
                                        .build()))));
    }

    @Test
    void aBrokerRefusesNewGroupsPastItsMemoryAndTakesThemAgainAfterADeletion() {
        start(1, 1);
        CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder();
        commit.addOffsetsBuilder().setTopic("t").setMetadata("m".repeat(4_000));

        assertRefused(
                ErrorReason.ERROR_REASON_GROUP_LIMIT,
                () -> IntStream.range(0, 100)
                        .forEach(i -> call(
                                groups -> groups.commit(commit.setGroup("g" + i).build()))));
        names().forEach(name -> call(groups ->
                groups.delete(DeleteGroupRequest.newBuilder().setGroup(name).build())));

        call(groups -> groups.commit(commit.build()));
        assertThat(names()).containsExactly(commit.getGroup());
    }

    private List<String> names() {
        return call(groups -> groups.list(ListGroupsRequest.getDefaultInstance())).getGroupsList().stream()
                .map(Group::getName)
                .toList();
    }
}
