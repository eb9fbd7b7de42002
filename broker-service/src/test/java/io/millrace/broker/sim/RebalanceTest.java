package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.v1.Ack;
import io.millrace.v1.Acks;
import io.millrace.v1.AssignedPartition;
import io.millrace.v1.Assignment;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.GroupMember;
import io.millrace.v1.GroupState;
import io.millrace.v1.LogPosition;
import io.millrace.v1.Ping;
import io.millrace.v1.Release;
import io.millrace.v1.TopicSpec;
import java.util.List;

/** How partitions pass between the members of a group. */
class RebalanceTest extends GroupScenario {
    @Timings
    void aCleanJoinAndLeaveRepeatNothingAndLeaveTheOtherPartitionsFlowing(long seed) {
        start(seed, 2);
        SimulatedConsume first = idle(a, member("t"));
        untilHolding(first, 2);
        produce("t", 0, "a0");
        produce("t", 1, "b0");
        untilSent(first, "a0", "b0");
        AssignedPartition kept = first.assignment().getPartitions(0);

        SimulatedConsume second = working(b, member("t"));
        until("a revocation", () -> first.assignment().getRevokingCount() == 1);
        produce("t", 1, "b1");
        produce("t", 0, "a1");
        untilSent(first, "a0", "b0", "a1");
        assertThat(second.assignment().getPartitionsList())
                .as("before the partition has drained")
                .isEmpty();
        first.ack("t", 1, 1);
        untilSent(second, "b1");
        second.closeSending();
        untilHolding(first, 2);
        produce("t", 1, "b2");

        untilSent(first, "a0", "b0", "a1", "b2");
        assertThat(second.hasEnded()).isTrue();
        assertThat(second.failure()).isNull();
        assertThat(first.assignment().getPartitions(0)).isEqualTo(kept);
    }

    @Timings
    void aPartitionThatDoesNotDrainIsTakenAndItsLateAckCountsForNothing(long seed) {
        start(seed, 2);
        produce("t", 1, "b0", "b1");
        SimulatedConsume slow = idle(a, member("t").setDrainTimeoutMs(1_000));
        untilSent(slow, "b0", "b1");

        SimulatedConsume next = idle(b, member("t"));
        untilSent(next, "b0", "b1");
        slow.ack("t", 1, 2);
        world.advance(1_000);

        assertThat(slow.hasEnded()).isFalse();
        assertThat(offsets()).containsExactly(0L, 0L);
    }

    @Timings
    void theGroupEmptiesWhenEveryMemberIsKilledInMidRebalance(long seed) {
        start(seed, 2);
        produce("t", 1, "b0");
        BrokerHost host = bystander(0);
        SimulatedConsume first = idle(host, member("t"));
        untilSent(first, "b0");
        SimulatedConsume second = idle(bystander(1), member("t"));
        until("a revocation", () -> first.assignment().getRevokingCount() == 1);
        assertThat(describe().getGroup().getState()).isEqualTo(GroupState.GROUP_STATE_REBALANCING);

        second.die();
        first.abandon();
        host.kill();

        until("an empty group", () -> describe().getGroup().getState() == GroupState.GROUP_STATE_EMPTY);
        SimulatedConsume next = working(coordinator(), member("t"));
        untilHolding(next, 2);
        untilSent(next, "b0");
    }

    @Timings
    void everyPartitionHasAnOwnerAfterAStaticMemberRestartsInMidRebalance(long seed) {
        start(seed, 4);
        produce("t", 3, "d0");
        SimulatedConsume before = idle(a, member("t").setInstanceId("pod-0"));
        untilHolding(before, 4);
        untilSent(before, "d0");
        SimulatedConsume other = working(b, member("t"));
        until("a revocation", () -> before.assignment().getPartitionsCount() == 2);

        before.die();
        world.advance(world.delay(30));
        SimulatedConsume after = working(c, member("t").setInstanceId("pod-0"));

        untilHolding(after, 2);
        untilHolding(other, 2);
        untilSent(other, "d0");
        assertThat(after.assignment().getPartitionsList())
                .map(AssignedPartition::getPartition)
                .containsExactly(0, 1);
        assertThat(describe().getMembersCount()).isEqualTo(2);
    }

    @Timings
    void aStaticMembersPartitionsWaitForItsSessionAndNoLonger(long seed) {
        start(seed, 2);
        SimulatedConsume away = idle(a, member("t").setInstanceId("pod-0").setSessionTimeoutMs(5_000));
        SimulatedConsume other = idle(b, member("t"));
        untilHolding(other, 1);
        untilHolding(away, 1);
        Assignment before = other.assignment();

        away.die();
        world.advance(4_500);

        assertThat(other.assignment()).isEqualTo(before);
        assertThat(describe().getMembersList())
                .filteredOn(GroupMember::getAway)
                .singleElement()
                .returns(1, GroupMember::getPartitions);
        world.advance(1_500);
        assertThat(other.assignment().getPartitionsCount()).isEqualTo(2);
    }

    @Timings
    void aSecondProcessWithTheSameInstanceIdFencesTheFirst(long seed) {
        start(seed, 1);
        SimulatedConsume first = idle(a, member("t").setInstanceId("pod-0"));
        untilHolding(first, 1);

        SimulatedConsume second = idle(b, member("t").setInstanceId("pod-0"));

        untilEnded(first, ErrorReason.ERROR_REASON_MEMBER_FENCED);
        untilHolding(second, 1);
    }

    @Timings
    void aMemberKeepsItsPartitionsAndItsCommitsThroughACoordinatorsDeath(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        SimulatedConsume member = working(bystander(0), member("t"));
        untilSent(member, "one");
        Assignment before = member.assignment();

        coordinator().kill();
        produce("t", 0, "two");
        world.advance(30_000);

        untilSent(member, "one", "two");
        assertThat(member.assignment()).isEqualTo(before);
        assertThat(offsets()).containsExactly(2L);
    }

    @Timings
    void aStalledWriteExpelsNobodyAndLeavesNoGhost(long seed) {
        start(seed, 2);
        SimulatedConsume member = working(bystander(0), member("t").setSessionTimeoutMs(30_000));
        untilHolding(member, 2);
        String id = member.assignment().getMemberId();
        BrokerHost frozen = bystander(1);
        cluster.controllers.process().pause();
        frozen.running().process.pause();
        SimulatedConsume late = idle(bystander(0), member("t").setSessionTimeoutMs(2_000));

        world.advance(40_000);
        frozen.running().process.resume();
        cluster.controllers.process().resume();
        world.advance(10_000);

        assertThat(late.failure().reason()).isEqualTo(ErrorReason.ERROR_REASON_COORDINATOR_UNAVAILABLE);
        assertThat(describe().getMembersList()).map(GroupMember::getMemberId).containsExactly(id);
        untilHolding(member, 2);
    }

    @Timings
    void aBrokerThatIsCutOffStopsDeliveringBeforeAnotherMemberIsGivenThePartition(long seed) {
        start(seed, 1);
        produce("t", 0, "one", "two");
        SimulatedConsume cutOff = idle(a, member("t").setMaxUnackedRecords(1));
        untilSent(cutOff, "one");
        SimulatedConsume standby = idle(b, member("t"));
        untilHolding(standby, 0);

        isolate(a);
        until("another owner", () -> standby.assignment().getPartitionsCount() == 1);
        assertThat(cutOff.hasEnded()).isFalse();
        cutOff.ack("t", 0, 1);

        untilEnded(cutOff, ErrorReason.ERROR_REASON_COORDINATOR_UNAVAILABLE);
        assertThat(cutOff.values()).containsExactly("one");
    }

    @Timings
    void aBrokerThatStopsCommitsForItsMembersAndFreesTheirPartitions(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        BrokerHost host = coordinator();
        BrokerHost other = bystander(0);
        SimulatedConsume member = idle(host, member("t"));
        untilSent(member, "one");

        host.stop(() -> {});
        world.advance(500);
        member.ack("t", 0, 1);

        untilEnded(member, ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE);
        SimulatedConsume again = idle(other, member("t"));
        world.advance(2_000);
        assertThat(again.assignment().getPartitionsList())
                .map(AssignedPartition::getOffset)
                .containsExactly(1L);
    }

    @Timings
    void aMemberThatHangsIsExpelledEvenIfItIsStatic(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        SimulatedConsume hung = idle(a, member("t").setInstanceId("pod-0").setProcessingTimeoutMs(3_000));
        untilSent(hung, "one");
        SimulatedConsume standby = working(b, member("t"));

        world.advance(3_500);

        assertThat(hung.failure().reason()).isEqualTo(ErrorReason.ERROR_REASON_MEMBER_EXPIRED);
        assertThat(standby.values()).containsExactly("one");
    }

    @Timings
    void aMemberThatStopsReadingGetsNothingAndIsExpelled(long seed) {
        start(seed, 1);
        SimulatedConsume deaf = idle(a, member("t").setAutoAck(true).setProcessingTimeoutMs(3_000));
        untilHolding(deaf, 1);

        deaf.stopReading();
        produce("t", 0, "one");

        untilEnded(deaf, ErrorReason.ERROR_REASON_MEMBER_EXPIRED);
        assertThat(offsets()).containsExactly(0L);
    }

    @Timings
    void aDirectMemberMustPingAndMustRelease(long seed) {
        start(seed, 2);
        produce("t", 1, "b0");
        SimulatedConsume direct = idle(a, member("t").setDirect(true).setSessionTimeoutMs(5_000));
        untilHolding(direct, 2);
        SimulatedConsume next = idle(b, member("t"));
        until("a revocation", () -> direct.assignment().getRevokingCount() == 1);
        world.advance(1_000);
        assertThat(next.assignment().getPartitionsList()).isEmpty();
        long epoch = direct.assignment().getRevoking(0).getEpoch();

        direct.send(ConsumeRequest.newBuilder().setPing(Ping.newBuilder().setId(7)));
        direct.send(ConsumeRequest.newBuilder()
                .setAck(Ack.newBuilder()
                        .setTopic("t")
                        .setPartition(1)
                        .setEpoch(epoch)
                        .setNextOffset(1)));
        direct.send(ConsumeRequest.newBuilder()
                .setRelease(Release.newBuilder().setTopic("t").setPartition(1).setEpoch(epoch)));

        untilHolding(next, 1);
        assertThat(next.assignment().getPartitions(0).getOffset()).isEqualTo(1);
        assertThat(direct.received)
                .filteredOn(ConsumeResponse::hasPong)
                .singleElement()
                .satisfies(pong -> assertThat(pong.getPong().getLeaseMs()).isBetween(1_000L, 5_000L));
        untilEnded(direct, ErrorReason.ERROR_REASON_MEMBER_EXPIRED);
        assertThat(direct.deliveries()).isEmpty();
    }

    @Timings
    void aStaleMembersCommitIsFenced(long seed) {
        start(seed, 2);
        SimulatedConsume first = idle(a, member("t"));
        untilHolding(first, 2);
        CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder()
                .setGroup("g")
                .setMemberId(first.assignment().getMemberId())
                .setMemberEpoch(first.assignment().getMemberEpoch());
        CommittedOffset.Builder offset =
                commit.addOffsetsBuilder().setTopic("t").setOffset(7);
        SimulatedConsume second = idle(b, member("t"));
        untilHolding(second, 1);

        call(groups -> groups.commit(commit.build()));
        offset.setPartition(1);
        assertRefused(ErrorReason.ERROR_REASON_MEMBER_FENCED, () -> call(groups -> groups.commit(commit.build())));
        second.closeSending();
        untilHolding(first, 2);
        assertRefused(ErrorReason.ERROR_REASON_MEMBER_FENCED, () -> call(groups -> groups.commit(commit.build())));
        commit.clearMemberId().clearMemberEpoch();
        assertRefused(ErrorReason.ERROR_REASON_GROUP_NOT_EMPTY, () -> call(groups -> groups.commit(commit.build())));

        assertThat(offsets()).containsExactly(7L, 0L);
    }

    @Timings
    void newPartitionsAndNewTopicsAreReadFromTheirStartEvenFromLatest(long seed) {
        start(seed, 1);
        produce("t", 0, "old");
        SimulatedConsume member =
                idle(a, member().setTopicPattern("t.*").setStartFrom(LogPosition.LOG_POSITION_LATEST));
        untilHolding(member, 1);
        // The member's broker, which finds the starts, does not get to them before the records are there.
        a.running().process.pause();
        until("a fenced broker", () -> !cluster.image().isLive(a.id));
        cluster.await(cluster.request(change ->
                change.getAlterTopicBuilder().setName("t").getSpecBuilder().setPartitions(2)));
        cluster.createTopic("t2", threeReplicas().build());
        cluster.createTopic("other", threeReplicas().build());
        cluster.awaitMetadata(List.of(b, c));
        cluster.history.partitions().stream()
                .filter(each -> !each.isInternal() && each != partition)
                .forEach(each -> b.running()
                        .write(each, Values.batchOf(List.of(each.toString())).build(), Acks.ACKS_ALL, _ -> {}));
        world.advance(500);

        a.running().process.resume();

        untilHolding(member, 3);
        until("two records", () -> member.values().size() >= 2);
        assertThat(member.values()).containsExactlyInAnyOrder("t/1", "t2/0");
    }

    @Timings
    void aPartitionWithoutALeaderDoesNotHoldTheOthersUp(long seed) {
        start(seed, 1);
        PartitionHistory lone = cluster.createTopic(
                        "lone",
                        TopicSpec.newBuilder().setReplicas(1).setPartitions(60).build())
                .getFirst();
        cluster.awaitMetadata();
        BrokerHost doomed = cluster.broker(lone.record().getLeader());
        SimulatedConsume member = working(cluster.broker((doomed.id + 1) % 3), member("t", "lone"));
        untilHolding(member, 61);
        doomed.kill();
        world.advance(4_000);

        produce("t", 0, "one");
        world.advance(1_000);

        assertThat(member.values()).containsExactly("one");
        assertThat(describe().getGroup().hasLag()).isFalse();
        doomed.startIfDown();
    }
}
