package io.millrace.tests.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import io.grpc.stub.StreamObserver;
import io.millrace.tests.Eventually;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.DescribeGroupRequest;
import io.millrace.v1.DescribeGroupResponse;
import io.millrace.v1.GroupPartition;
import io.millrace.v1.GroupServiceGrpc;
import io.millrace.v1.Join;
import io.millrace.v1.LogPosition;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.Record;
import io.millrace.v1.ResetGroupRequest;
import io.millrace.v1.ResetTarget;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.MemberToRemove;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.GroupNotEmptyException;
import org.apache.kafka.common.errors.GroupSubscribedToTopicException;
import org.apache.kafka.common.errors.InconsistentGroupProtocolException;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.apache.kafka.common.errors.UnreleasedInstanceIdException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Kafka's own consumers and admin client on groups of both protocols. */
class KafkaGroupsIT {
    private static final Map<String, Object> CONSUMER = Map.of("group.protocol", "consumer");
    private static Admin admin;

    private final String group = KafkaDoor.newName();

    @BeforeAll
    static void connect() {
        admin = Admin.create(Map.of("bootstrap.servers", KafkaDoor.bootstrap()));
    }

    @AfterAll
    static void disconnect() {
        admin.close();
    }

    @ParameterizedTest
    @CsvSource({"eager, 4", "cooperative, 2", "uniform, 2", "range, 2"})
    void partitionsPassBetweenMembersAndNoRecordIsReadTwice(String style, int takenAway) {
        Map<String, Object> settings = switch (style) {
            case "eager" -> Map.of("partition.assignment.strategy", RangeAssignor.class.getName());
            case "cooperative" -> Map.of("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
            default -> Map.of("group.protocol", "consumer", "group.remote.assignor", style);
        };
        String topic = KafkaDoor.topic(4);
        List<String> written = new ArrayList<>(write(topic, 4, "a"));
        try (PollingMember first = new PollingMember(group, settings, topic)) {
            Eventually.holds(() -> assertThat(first.values).hasSize(4));
            try (PollingMember second = new PollingMember(group, settings, topic)) {
                second.awaitOwning(2);
                first.awaitOwning(2);
                assertThat(first.takenAway).hasSize(takenAway);
                assertThat(first.owned).doesNotContainAnyElementsOf(second.owned);
                written.addAll(write(topic, 4, "b"));
                Eventually.holds(() -> assertThat(second.values).hasSize(2));
                second.stop();

                written.addAll(write(topic, 4, "c"));
                written.removeAll(second.values);
                Eventually.holds(() -> assertThat(first.values).containsExactlyInAnyOrderElementsOf(written));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "consumer"})
    void aStaticMemberRestartsUnnoticedAndASecondCopyIsStopped(String protocol) throws Exception {
        String topic = KafkaDoor.topic(2);
        Map<String, Object> pod = Map.of("group.protocol", protocol, "group.instance.id", "pod");
        try (PollingMember before = new PollingMember(group, pod, topic)) {
            before.awaitOwning(2);
            try (PollingMember other = new PollingMember(group, Map.of("group.protocol", protocol), topic)) {
                other.awaitOwning(1);
                before.awaitOwning(1);
                Set<Integer> own = Set.copyOf(before.owned);
                before.stop();

                try (PollingMember after = new PollingMember(group, pod, topic)) {
                    after.awaitOwning(1);
                    assertThat(after.owned).isEqualTo(own);
                    try (PollingMember copy = new PollingMember(group, pod, topic)) {
                        if (protocol.equals("classic")) {
                            assertFails(after.running, FencedInstanceIdException.class);
                        } else {
                            assertFails(copy.running, UnreleasedInstanceIdException.class);
                        }
                    }
                }
                assertThat(other.takenAway).isEmpty();

                admin.removeMembersFromConsumerGroup(
                                group, new RemoveMembersFromConsumerGroupOptions(List.of(new MemberToRemove("pod"))))
                        .all()
                        .get();
                other.awaitOwning(2);
            }
        }
    }

    @Test
    void aConsumerWithAPatternSharesAGroupWithANativeMemberAndAClassicOneCannot() throws Exception {
        String topic = KafkaDoor.topic(2);
        SubscriptionPattern pattern = new SubscriptionPattern("(" + topic + "|no-such-topic)");
        try (PollingMember kafka =
                new PollingMember(group, CONSUMER, (consumer, listener) -> consumer.subscribe(pattern, listener))) {
            kafka.awaitOwning(2);
            Consumed consumed = new Consumed(topic);
            kafka.awaitOwning(1);
            List<String> written = write(topic, 2, "a");

            Eventually.holds(() -> assertThat(Stream.concat(kafka.values.stream(), consumed.values.stream()))
                    .containsExactlyInAnyOrderElementsOf(written));
            assertThat(consumed.values).hasSize(1);
            assertThat(describe().members())
                    .extracting(MemberDescription::clientId)
                    .hasSize(2)
                    .contains("native");
            try (PollingMember classic = new PollingMember(group, Map.of(), topic)) {
                assertFails(classic.running, InconsistentGroupProtocolException.class);
            }
            consumed.requests.onError(new CancellationException());
            kafka.awaitOwning(2);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "consumer"})
    void bothDoorsShowAndChangeTheSameGroup(String protocol) throws Exception {
        String topic = KafkaDoor.topic(2);
        TopicPartition zero = new TopicPartition(topic, 0);
        TopicPartition one = new TopicPartition(topic, 1);
        write(topic, 2, "a");
        write(topic, 2, "b");
        Map<TopicPartition, OffsetAndMetadata> offsets =
                Map.of(zero, new OffsetAndMetadata(1, "mine"), one, new OffsetAndMetadata(2));
        admin.alterConsumerGroupOffsets(group, offsets).all().get();

        Map<String, Object> settings = Map.of("group.protocol", protocol, "enable.auto.commit", false);
        try (PollingMember member = new PollingMember(group, settings, topic)) {
            Eventually.holds(() -> assertThat(member.values).containsExactly("b0"));
            ConsumerGroupDescription described = describe();
            assertThat(described.groupState()).isEqualTo(GroupState.STABLE);
            assertThat(described.type()).isEqualTo(GroupType.parse(protocol));
            MemberDescription only = described.members().iterator().next();
            assertThat(only.assignment().topicPartitions()).containsExactlyInAnyOrder(zero, one);
            assertThat(admin.listGroups().valid().get())
                    .contains(new GroupListing(
                            group, Optional.of(described.type()), "consumer", Optional.of(GroupState.STABLE)));
            DescribeGroupResponse natively = KafkaDoor.groups()
                    .describeGroup(
                            DescribeGroupRequest.newBuilder().setGroup(group).build());
            assertThat(natively.getGroup().getLag()).isEqualTo(1);
            assertThat(natively.getPartitionsList())
                    .extracting(GroupPartition::getMemberId)
                    .containsExactly(only.consumerId(), only.consumerId());

            assertFails(admin.deleteConsumerGroups(List.of(group)).all(), GroupNotEmptyException.class);
            assertFails(admin.alterConsumerGroupOffsets(group, offsets).all(), UnknownMemberIdException.class);
            assertFails(
                    admin.deleteConsumerGroupOffsets(group, Set.of(zero)).all(), GroupSubscribedToTopicException.class);
        }

        assertThat(offsets()).isEqualTo(offsets);
        KafkaDoor.groups()
                .resetGroup(ResetGroupRequest.newBuilder()
                        .setGroup(group)
                        .setTarget(ResetTarget.newBuilder().setPosition(LogPosition.LOG_POSITION_EARLIEST))
                        .build());
        admin.deleteConsumerGroupOffsets(group, Set.of(zero)).all().get();
        assertThat(offsets()).isEqualTo(Map.of(one, new OffsetAndMetadata(0)));
        admin.deleteConsumerGroups(List.of(group)).all().get();
        assertFails(admin.describeConsumerGroups(List.of(group)).all(), GroupIdNotFoundException.class);
    }

    /** A native member that lets the broker commit for it. */
    private final class Consumed implements StreamObserver<ConsumeResponse> {
        final List<String> values = new CopyOnWriteArrayList<>();
        final StreamObserver<ConsumeRequest> requests;

        Consumed(String topic) {
            requests = GroupServiceGrpc.newStub(KafkaDoor.groups().getChannel()).consume(this);
            requests.onNext(ConsumeRequest.newBuilder()
                    .setJoin(Join.newBuilder()
                            .setGroup(group)
                            .addTopics(topic)
                            .setClientId("native")
                            .setAutoAck(true))
                    .build());
        }

        @Override
        public void onNext(ConsumeResponse response) {
            response.getDelivery()
                    .getRecordsList()
                    .forEach(record -> values.add(record.getValue().toStringUtf8()));
        }

        @Override
        public void onError(Throwable failure) {
            values.add(failure.toString());
        }

        @Override
        public void onCompleted() {}
    }

    private ConsumerGroupDescription describe() throws Exception {
        return admin.describeConsumerGroups(List.of(group)).all().get().get(group);
    }

    private Map<TopicPartition, OffsetAndMetadata> offsets() throws Exception {
        return admin.listConsumerGroupOffsets(group)
                .partitionsToOffsetAndMetadata()
                .get();
    }

    private static void assertFails(Future<?> call, Class<? extends Exception> cause) {
        assertThatThrownBy(() -> call.get(1, TimeUnit.MINUTES)).hasCauseInstanceOf(cause);
    }

    /** Writes one record to each partition. */
    private static List<String> write(String topic, int partitions, String prefix) {
        List<String> values = new ArrayList<>();
        for (int index = 0; index < partitions; index++) {
            values.add(prefix + index);
            KafkaDoor.nativeBroker()
                    .produce(ProduceRequest.newBuilder()
                            .setTopic(topic)
                            .setPartition(index)
                            .addRecords(Record.newBuilder().setValue(ByteString.copyFromUtf8(values.getLast())))
                            .build());
        }
        return values;
    }
}
