package io.millrace.tests;

import static io.millrace.v1.ErrorReason.ERROR_REASON_INVALID_ACK;
import static io.millrace.v1.ErrorReason.ERROR_REASON_INVALID_FIELD;
import static io.millrace.v1.ErrorReason.ERROR_REASON_INVALID_NAME;
import static io.millrace.v1.ErrorReason.ERROR_REASON_REQUEST_TOO_LARGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.millrace.v1.Ack;
import io.millrace.v1.AssignedPartition;
import io.millrace.v1.Assignment;
import io.millrace.v1.Cleanup;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.Committed;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.DescribeGroupRequest;
import io.millrace.v1.DescribeGroupResponse;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.FetchOffsetsRequest;
import io.millrace.v1.FetchOffsetsResponse;
import io.millrace.v1.Group;
import io.millrace.v1.GroupState;
import io.millrace.v1.Join;
import io.millrace.v1.ListGroupsRequest;
import io.millrace.v1.ListGroupsResponse;
import io.millrace.v1.ListTopicsRequest;
import io.millrace.v1.OffsetChange;
import io.millrace.v1.Record;
import io.millrace.v1.ResetGroupRequest;
import io.millrace.v1.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Consumer groups as a generated stub sees them. What depends on time or faults is in the broker's simulation. */
class GroupIT {
    private final Stubs stubs = SharedServer.stubs();
    private final String group = "group-" + Stubs.newName();
    private final List<StubMember> members = new ArrayList<>();

    @AfterEach
    void endMembers() {
        members.forEach(StubMember::close);
    }

    @Test
    void sixPartitionsAreSplitEvenlyAndSurplusMembersStandBy() {
        String topic = stubs.newTopic(Stubs.spec().setPartitions(6));
        for (List<Integer> split :
                List.of(List.of(6), List.of(2, 2, 2), List.of(2, 2, 1, 1), List.of(1, 1, 1, 1, 1, 1, 0, 0, 0))) {
            while (members.size() < split.size()) {
                working(StubMember.join(group, topic));
            }
            Eventually.holds(() -> {
                List<Assignment> all =
                        members.stream().map(StubMember::assignment).toList();
                assertThat(all).noneMatch(each -> each.getMemberId().isEmpty());
                assertThat(all).map(Assignment::getPartitionsCount).containsExactlyInAnyOrderElementsOf(split);
                assertThat(all)
                        .flatMap(Assignment::getPartitionsList)
                        .map(AssignedPartition::getPartition)
                        .containsExactlyInAnyOrder(0, 1, 2, 3, 4, 5);
                assertThat(describe().getGroup().getState()).isEqualTo(GroupState.GROUP_STATE_STABLE);
            });
        }
    }

    @Test
    void twoGroupsEachGetEveryRecordOnce() {
        String topic = stubs.newTopic(Stubs.spec().setPartitions(6));
        List<StubMember> first =
                List.of(working(StubMember.join(group, topic)), working(StubMember.join(group, topic)));
        StubMember second = working(StubMember.join(group + "-too", topic).setMaxUnackedRecords(7));
        List<Record> records = IntStream.range(0, 600)
                .mapToObj(i -> Records.keyed("k" + i, "v" + i))
                .toList();

        stubs.produce(Stubs.to(topic).addAllRecords(records));

        Eventually.holds(() -> assertThat(describe().getGroup().getLag()).isZero());
        second.awaitRecords(600);
        Eventually.holds(() -> assertThat(first.stream().flatMap(member -> Records.valuesOf(member.records()).stream()))
                .containsExactlyInAnyOrderElementsOf(Records.valuesOf(records)));
        assertThat(Records.valuesOf(second.records())).containsExactlyInAnyOrderElementsOf(Records.valuesOf(records));
    }

    @Test
    void aMemberThatDiesIsSucceededAfterWhatItAcknowledged() {
        String topic = topicWith(9);
        StubMember first = idle(StubMember.join(group, topic));
        first.awaitRecords(9);
        first.ack(topic, 0, 6);
        Eventually.holds(
                () -> assertThat(first.commits()).map(Committed::getNextOffset).containsExactly(6L));
        StubMember second = idle(StubMember.join(group, topic));

        first.close();

        second.awaitRecords(3);
        assertThat(second.offsets()).containsExactly(6L, 7L, 8L);
    }

    @Test
    void closingTheSendingSideCommitsAndLeaves() throws Throwable {
        String topic = topicWith(5);
        StubMember member = idle(StubMember.join(group, topic));
        member.awaitRecords(5);

        member.send(ConsumeRequest.newBuilder()
                .setAck(Ack.newBuilder().setTopic(topic).setNextOffset(4).setMetadata("état")));
        member.closeSending();
        member.awaitEnd();

        assertThat(member.commits()).map(Committed::getNextOffset).containsExactly(4L);
        assertThat(offsets())
                .map(CommittedOffset::getOffset, CommittedOffset::getMetadata)
                .containsExactly(tuple(4L, "état"));
        assertThat(describe().getGroup().getState()).isEqualTo(GroupState.GROUP_STATE_EMPTY);
    }

    @Test
    void withAutoAckTheStreamGoesOnAfterTheSendingSideCloses() {
        String topic = topicWith(2);
        StubMember member = idle(StubMember.join(group, topic).setAutoAck(true));
        member.closeSending();
        member.awaitRecords(2);

        stubs.produce(topic, "later");

        member.awaitRecords(3);
        assertThat(offsets()).map(CommittedOffset::getOffset).containsExactly(3L);
    }

    @Test
    void aResetReachesAConnectedMemberAndADryRunDoesNot() {
        String topic = topicWith(4);
        StubMember member = working(StubMember.join(group, topic));
        Eventually.holds(
                () -> assertThat(member.commits()).map(Committed::getNextOffset).endsWith(4L));
        ResetGroupRequest.Builder reset = ResetGroupRequest.newBuilder().setGroup(group);
        reset.getTargetBuilder().addOffsetsBuilder().setTopic(topic).setOffset(1);
        OffsetChange expected = OffsetChange.newBuilder()
                .setTopic(topic)
                .setOldOffset(4)
                .setNewOffset(1)
                .build();

        assertThat(stubs.groups().resetGroup(reset.setDryRun(true).build()).getChangesList())
                .containsExactly(expected);
        assertThat(offsets()).map(CommittedOffset::getOffset).containsExactly(4L);
        assertThat(stubs.groups().resetGroup(reset.setDryRun(false).build()).getChangesList())
                .containsExactly(expected);

        member.awaitRecords(7);
        assertThat(member.offsets()).containsExactly(0L, 1L, 2L, 3L, 1L, 2L, 3L);
    }

    @Test
    void lagIsAMetricAlsoForAGroupWithoutMembersAndItsNameStaysText() {
        String topic = topicWith(7);
        String name = group + " \"é\\";
        stubs.groups().commitOffsets(commit(topic, 2).setGroup(name).build());

        Eventually.holds(() -> assertThat(SharedServer.process().httpGet("/q/metrics"))
                .contains("millrace_group_lag_records{group=\"" + group + " \\\"é\\\\\",topic=\"" + topic + "\"} 5.0"));
    }

    @Test
    void groupsAndOffsetsComeInPages() {
        String topic = stubs.newTopic(Stubs.spec().setPartitions(12));
        CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder();
        IntStream.range(0, 12)
                .forEach(i -> commit.addOffsetsBuilder().setTopic(topic).setPartition(i));
        List<String> names =
                IntStream.range(0, 5).mapToObj(i -> group + "-" + i).toList();
        names.forEach(name -> stubs.groups().commitOffsets(commit.setGroup(name).build()));

        ListGroupsRequest.Builder list =
                ListGroupsRequest.newBuilder().setPageSize(3).setPageToken(group + "-");
        ListGroupsResponse page = stubs.groups().listGroups(list.build());
        ListGroupsResponse next = stubs.groups()
                .listGroups(list.setPageToken(page.getNextPageToken()).build());
        FetchOffsetsRequest.Builder fetch =
                FetchOffsetsRequest.newBuilder().setGroup(names.getFirst()).setPageSize(10);
        FetchOffsetsResponse ten = stubs.groups().fetchOffsets(fetch.build());
        FetchOffsetsResponse rest = stubs.groups()
                .fetchOffsets(fetch.setPageToken(ten.getNextPageToken()).build());

        assertThat(page.getGroupsList()).map(Group::getName).isEqualTo(names.subList(0, 3));
        assertThat(next.getGroupsList()).map(Group::getName).startsWith(names.get(3), names.get(4));
        assertThat(ten.getOffsetsList())
                .map(CommittedOffset::getPartition)
                .containsExactly(0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
        assertThat(rest.getOffsetsList()).map(CommittedOffset::getPartition).containsExactly(10, 11);
        assertThat(rest.getNextPageToken()).isEmpty();
    }

    static Stream<Arguments> wrongRequests() {
        return Stream.of(
                wrong(
                        "an Ack past the deliveries",
                        ERROR_REASON_INVALID_ACK,
                        "up to next_offset 3",
                        ack -> ack.setNextOffset(4)),
                wrong("a negative Ack", ERROR_REASON_INVALID_ACK, "negative", ack -> ack.setNextOffset(-1)),
                wrong(
                        "an Ack for another partition",
                        ERROR_REASON_INVALID_ACK,
                        "never assigned",
                        ack -> ack.setPartition(1)),
                wrong("an Ack from the future", ERROR_REASON_INVALID_ACK, "epoch", ack -> ack.setEpoch(99)),
                wrong(
                        "oversized metadata",
                        ERROR_REASON_INVALID_FIELD,
                        "4097 bytes",
                        ack -> ack.setMetadata("m".repeat(4_097))),
                wrong(
                        "an oversized topic",
                        ERROR_REASON_INVALID_NAME,
                        "limit is 249",
                        ack -> ack.setTopic("t".repeat(99_999))),
                wrong(
                        "an oversized request",
                        ERROR_REASON_REQUEST_TOO_LARGE,
                        "1Mi",
                        ack -> ack.setMetadata("m".repeat(2 << 20))));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("wrongRequests")
    void aWrongAckEndsTheStreamAndMovesNoOffset(
            String name, ErrorReason reason, String words, UnaryOperator<Ack.Builder> spoil) {
        String topic = topicWith(3);
        StubMember member = idle(StubMember.join(group, topic));
        member.awaitRecords(3);
        member.ack(topic, 0, 1);

        member.send(ConsumeRequest.newBuilder()
                .setAck(spoil.apply(Ack.newBuilder().setTopic(topic).setNextOffset(3))));

        assertThat(Refusal.assertRefused(reason, member::awaitEnd)).hasMessageContaining(words);
        assertThat(offsets()).map(CommittedOffset::getOffset).containsExactly(1L);
    }

    @Test
    void aStreamTakesOneJoinAndTakesItFirst() {
        String topic = topicWith(1);
        StubMember twice = idle(StubMember.join(group, topic));
        twice.send(ConsumeRequest.newBuilder().setJoin(StubMember.join(group, topic)));
        StubMember never = new StubMember(stubs);
        never.ack(topic, 0, 1);

        Refusal.assertRefused(ErrorReason.ERROR_REASON_ALREADY_JOINED, twice::awaitEnd);
        assertThat(Refusal.assertRefused(ERROR_REASON_INVALID_FIELD, never::awaitEnd))
                .hasMessageContaining("first");
        assertThat(offsets()).allMatch(offset -> offset.getOffset() == 0);
        assertThat(describe().getMembersList()).isEmpty();
    }

    static Stream<Arguments> wrongJoins() {
        return Stream.of(
                join(ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND, "absent", join -> join.addTopics("absent")),
                join(ErrorReason.ERROR_REASON_TOPIC_INTERNAL, "own", join -> join.addTopics("__consumer_offsets")),
                join(ERROR_REASON_INVALID_NAME, "256 bytes", join -> join.setGroup("é".repeat(128))),
                join(ERROR_REASON_INVALID_NAME, "control", join -> join.setGroup("a\nb")),
                join(ERROR_REASON_INVALID_NAME, "empty", Join.Builder::clearGroup),
                join(ERROR_REASON_INVALID_FIELD, "name a topic", Join.Builder::clearTopics),
                join(ERROR_REASON_INVALID_FIELD, "instance_id", join -> join.setInstanceId("i".repeat(256))),
                join(ERROR_REASON_INVALID_FIELD, "no RE2", join -> join.setTopicPattern("a(")),
                join(ERROR_REASON_INVALID_FIELD, "repeats", join -> join.setTopicPattern("((a{1000}){1000}){1000}")),
                join(
                        ERROR_REASON_INVALID_FIELD,
                        "repeats",
                        join -> join.setTopicPattern("(" + "a{1000}".repeat(141) + "){1000}")),
                join(ERROR_REASON_INVALID_FIELD, "session_timeout_ms", join -> join.setSessionTimeoutMs(5)),
                join(ERROR_REASON_INVALID_FIELD, "max_unacked_records", join -> join.setMaxUnackedRecords(0)),
                join(ERROR_REASON_INVALID_FIELD, "assignor", join -> join.setAssignorValue(77)));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("wrongJoins")
    void aWrongJoinIsRefusedAndMakesNoGroup(ErrorReason reason, String words, UnaryOperator<Join.Builder> spoil) {
        StubMember member = idle(spoil.apply(StubMember.join(group, stubs.newTopic())));

        assertThat(Refusal.assertRefused(reason, member::awaitEnd)).hasMessageContaining(words);
        Refusal.assertRefused(ErrorReason.ERROR_REASON_GROUP_NOT_FOUND, this::describe);
    }

    @Test
    void aCommitWithOneWrongOffsetStoresNone() {
        String topic = topicWith(3);
        CommittedOffset other =
                CommittedOffset.newBuilder().setTopic(stubs.newTopic()).build();

        Map.of(
                        other.toBuilder().setTopic("absent").build(), ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND,
                        other.toBuilder().setPartition(1).build(), ErrorReason.ERROR_REASON_PARTITION_NOT_FOUND,
                        other.toBuilder().setTopicId("earlier").build(), ErrorReason.ERROR_REASON_TOPIC_RECREATED,
                        other.toBuilder().setTopic(topic).build(), ERROR_REASON_INVALID_FIELD,
                        other.toBuilder().setOffset(-1).build(), ERROR_REASON_INVALID_FIELD,
                        other.toBuilder().setLeaderEpoch(9).build(), ERROR_REASON_INVALID_FIELD,
                        other.toBuilder().setMetadata("m".repeat(4_097)).build(), ERROR_REASON_INVALID_FIELD)
                .forEach((wrong, reason) -> Refusal.assertRefused(
                        reason,
                        () -> stubs.groups()
                                .commitOffsets(
                                        commit(topic, 2).addOffsets(wrong).build())));

        assertThat(offsets()).isEmpty();
    }

    @Test
    void theOffsetsTopicIsClosedToClientsButCanBeDescribed() {
        stubs.groups().commitOffsets(commit(topicWith(1), 0).build());
        String internal = "__consumer_offsets";

        for (ThrowingCallable call : List.<ThrowingCallable>of(
                () -> stubs.produce(internal, "x"),
                () -> stubs.fetch(Stubs.readOf(internal, 0)),
                () -> stubs.delete(internal),
                () -> stubs.deleteRecords(internal, 0),
                () -> stubs.alter(internal, Stubs.spec().setPartitions(99)))) {
            Refusal.assertRefused(ErrorReason.ERROR_REASON_TOPIC_INTERNAL, call);
        }
        assertThat(stubs.describe(internal).getTopic().getSpec().getCleanupList())
                .containsExactly(Cleanup.CLEANUP_COMPACT);
        ListTopicsRequest.Builder list = ListTopicsRequest.newBuilder();
        assertThat(stubs.admin().listTopics(list.build()).getTopicsList())
                .map(Topic::getName)
                .doesNotContain(internal);
        assertThat(stubs.admin().listTopics(list.setInternal(true).build()).getTopicsList())
                .map(Topic::getName)
                .contains(internal);
    }

    private static Arguments wrong(String name, ErrorReason reason, String words, UnaryOperator<Ack.Builder> spoil) {
        return Arguments.of(name, reason, words, spoil);
    }

    private static Arguments join(ErrorReason reason, String words, UnaryOperator<Join.Builder> spoil) {
        return Arguments.of(reason, words, spoil);
    }

    private String topicWith(int records) {
        String topic = stubs.newTopic();
        stubs.produce(Stubs.to(topic).addAllRecords(Records.numbered(0, records)));
        return topic;
    }

    private StubMember idle(Join.Builder join) {
        members.add(StubMember.idle(stubs, join));
        return members.getLast();
    }

    private StubMember working(Join.Builder join) {
        members.add(StubMember.working(stubs, join));
        return members.getLast();
    }

    private CommitOffsetsRequest.Builder commit(String topic, long offset) {
        return CommitOffsetsRequest.newBuilder()
                .setGroup(group)
                .addOffsets(CommittedOffset.newBuilder().setTopic(topic).setOffset(offset));
    }

    private DescribeGroupResponse describe() {
        return stubs.groups()
                .describeGroup(DescribeGroupRequest.newBuilder().setGroup(group).build());
    }

    private List<CommittedOffset> offsets() {
        return stubs.groups()
                .fetchOffsets(FetchOffsetsRequest.newBuilder().setGroup(group).build())
                .getOffsetsList();
    }
}
