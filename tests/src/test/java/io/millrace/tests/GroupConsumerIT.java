package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.tuple;

import io.millrace.api.MillraceException;
import io.millrace.client.CommitException;
import io.millrace.client.ConsumerOptions;
import io.millrace.client.ConsumerRecord;
import io.millrace.client.GroupAdmin;
import io.millrace.client.GroupConsumer;
import io.millrace.client.MillraceClient;
import io.millrace.client.PartitionListener;
import io.millrace.client.Producer;
import io.millrace.client.ProducerRecord;
import io.millrace.v1.AssignedPartition;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.GroupSpec;
import io.millrace.v1.LogPosition;
import io.millrace.v1.OnOutOfRange;
import io.millrace.v1.PartitionOffsets;
import io.millrace.v1.ResetTarget;
import io.millrace.v1.Skip;
import io.millrace.v1.TopicSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The Java group consumer against a real server. Each test has a topic and a group of one name. */
@Timeout(120)
class GroupConsumerIT {
    private static final Duration ENDLESS = Duration.ofDays(1);

    @AutoClose
    private final MillraceClient client =
            MillraceClient.connect(SharedServer.process().address());

    private final GroupAdmin groups = client.admin().groups();
    private final Producer producer = client.producer();
    private final String name = "consumer-" + UUID.randomUUID();
    private final ConsumerOptions.Builder options = ConsumerOptions.builder().topics(name);

    @Test
    void cleanJoinsAndLeavesUnderLoadRepeatNothingAndTouchOnlyThePartitionsThatMove() {
        create(name, 6);
        Queue<String> handled = new ConcurrentLinkedQueue<>();
        List<RunningMember> members = new ArrayList<>();
        for (int size = 1; size <= 3; size++) {
            members.add(new RunningMember(client, name, options, handled));
            awaitEvenShares(members);
        }
        RunningMember first = members.getFirst();
        assertThat(first.events()).filteredOn(event -> event.startsWith("+")).hasSize(6);
        members.removeFirst().close();
        awaitEvenShares(members);
        Eventually.holds(
                () -> assertThat(groups.describe(name).getGroup().getLag()).isZero());
        members.forEach(RunningMember::close);

        long written = client.listOffsets(name).stream()
                .mapToLong(PartitionOffsets::getLatest)
                .sum();
        assertThat(handled).doesNotHaveDuplicates().hasSize((int) written);
        assertThat(first.events()).noneMatch(event -> event.startsWith("lost"));
        assertThat(groups.describe(name).getMembersList()).isEmpty();
    }

    @Test
    void theSuccessorStartsAfterTheCommitAndGetsItsMetadata() {
        create(name, 1);
        write(name, 0, 9);
        try (GroupConsumer consumer = join()) {
            List<ConsumerRecord> records = read(consumer, 9);
            consumer.commit(records.get(5));
            consumer.commit(records.get(5), "row 17 ü");
            assertThat(groups.fetchOffsets(name).getFirst().getMetadata()).isEqualTo("row 17 ü");
            assertThatThrownBy(() -> consumer.commit(records.get(4), "late")).hasMessageContaining("already");
            assertThatThrownBy(() -> consumer.commit(records.get(8), "x".repeat(4_097)))
                    .hasMessageContaining("the limit is 4096");
        }
        List<CommittedOffset> found = new ArrayList<>();
        options.listener(new PartitionListener() {
            @Override
            public void onAssigned(List<AssignedPartition> partitions) {
                found.addAll(groups.fetchOffsets(name));
            }
        });

        assertThat(offsets(join(), 3)).containsExactly(6L, 7L, 8L);
        assertThat(found).map(CommittedOffset::getMetadata).containsExactly("row 17 ü");
    }

    @Test
    void aResetReplaysAndAnAckFromBeforeItCountsForNothing() {
        create(name, 1);
        write(name, 0, 4);
        GroupConsumer consumer = join();
        List<ConsumerRecord> before = read(consumer, 4);
        consumer.commit(before.get(2));

        groups.reset(
                name,
                ResetTarget.newBuilder()
                        .setPosition(LogPosition.LOG_POSITION_EARLIEST)
                        .build());
        consumer.ack(before);

        assertThat(offsets(consumer, 4)).containsExactly(0L, 1L, 2L, 3L);
        assertThatThrownBy(() -> consumer.commit(before)).isInstanceOf(CommitException.class);
        consumer.close();
        assertThat(groups.fetchOffsets(name).getFirst().getOffset()).isZero();
    }

    @Test
    void aPausedGroupGetsNothingUntilItIsResumed() {
        create(name, 1);
        write(name, 0, 2);
        groups.apply(
                name, GroupSpec.newBuilder().addTopics(name).setPaused(true).build());
        GroupConsumer consumer = client.consumer(name);

        assertThat(consumer.poll(Duration.ofMillis(300))).isEmpty();
        groups.resume(name);
        assertThat(offsets(consumer, 2)).containsExactly(0L, 1L);
    }

    @Test
    void aStalledConsumerLeavesAndItsNextPollJoinsAgain() {
        create(name, 1);
        write(name, 0, 3);
        options.processingTimeout(Duration.ofSeconds(1));
        GroupConsumer consumer = join();
        consumer.ack(consumer.poll(ENDLESS).getFirst());

        Eventually.holds(
                () -> assertThat(groups.describe(name).getMembersList()).isEmpty());

        assertThat(consumer.poll(ENDLESS).getFirst().offset()).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({"EARLIEST, 3", "LATEST, 5"})
    void recordsThatWereDeletedUnreadAreReportedAndPassed(String policy, long resumesAt) {
        loseTheFirstThreeOfFive();
        List<Skip> skips = new ArrayList<>();
        options.onOutOfRange(OnOutOfRange.valueOf("ON_OUT_OF_RANGE_" + policy)).listener(new PartitionListener() {
            @Override
            public void onSkipped(AssignedPartition partition, Skip skip) {
                skips.add(skip);
            }
        });
        GroupConsumer consumer = join();

        Eventually.holds(() -> {
            consumer.poll(Duration.ofMillis(20));
            assertThat(groups.fetchOffsets(name).getFirst().getOffset()).isEqualTo(resumesAt);
        });
        assertThat(skips).map(Skip::getFromOffset, Skip::getToOffset).containsExactly(tuple(1L, resumesAt));
        assertThat(groups.fetchOffsets(name).getFirst().getMetadata()).isEqualTo("kept");
    }

    @Test
    void orTheyAreAFailureThatMovesNothing() {
        loseTheFirstThreeOfFive();
        options.onOutOfRange(OnOutOfRange.ON_OUT_OF_RANGE_FAIL);

        assertThat(reasonOf(() -> join().poll(ENDLESS))).isEqualTo(ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE);
        assertThat(groups.fetchOffsets(name).getFirst().getOffset()).isEqualTo(1);
    }

    @Test
    void aStaticMemberTakesOverFromItsNamesake() {
        create(name, 1);
        write(name, 0, 2);
        options.instanceId("pod-0").sessionTimeout(Duration.ofMinutes(30));
        GroupConsumer earlier = join();
        earlier.commit(read(earlier, 2).getFirst());

        GroupConsumer later = join();

        assertThat(offsets(later, 1)).containsExactly(1L);
        assertThat(reasonOf(() -> earlier.poll(ENDLESS))).isEqualTo(ErrorReason.ERROR_REASON_MEMBER_FENCED);
        later.close();
        assertThat(offsets(join(), 1)).containsExactly(1L);
    }

    @Test
    void aPatternFollowsTopicsAsTheyComeGrowAndGo() {
        GroupConsumer consumer = client.consumer(
                name,
                ConsumerOptions.builder()
                        .topicPattern(name + "-[0-9]+")
                        .prefetchBytes(1)
                        .build());
        for (int topic = 0; topic < 10; topic++) {
            create(name + "-" + topic, 1);
            write(name + "-" + topic, 0, 3);
        }
        List<ConsumerRecord> records = read(consumer, 30);
        assertThat(records).map(ConsumerRecord::toString).doesNotHaveDuplicates();
        consumer.commit(records);

        client.admin().deleteTopic(name + "-0");
        create(name + "-0", 1);
        create(name + "-1", 2);
        try (Producer fresh = client.producer()) {
            var _ = fresh.send(ProducerRecord.of(name + "-0", null, new byte[1]));
            var _ = fresh.send(ProducerRecord.of(name + "-1", null, new byte[1]).withPartition(1));
        }

        assertThat(read(consumer, 2))
                .map(ConsumerRecord::toString)
                .containsExactlyInAnyOrder(name + "-0/0@0", name + "-1/1@0");
    }

    @Test
    void aBadJoinFailsAtOnce() {
        assertThat(reasonOf(this::join)).isEqualTo(ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND);
        assertThat(reasonOf(() -> client.consumer("", name))).isEqualTo(ErrorReason.ERROR_REASON_INVALID_NAME);
        assertThat(reasonOf(() -> client.consumer(
                        name, ConsumerOptions.builder().topicPattern("(").build())))
                .isEqualTo(ErrorReason.ERROR_REASON_INVALID_FIELD);
    }

    private void loseTheFirstThreeOfFive() {
        create(name, 1);
        write(name, 0, 5);
        groups.commitOffsets(
                name,
                List.of(CommittedOffset.newBuilder()
                        .setTopic(name)
                        .setOffset(1)
                        .setMetadata("kept")
                        .build()));
        client.admin().deleteRecords(name, 0, 3);
    }

    /** Writes all the while, so that partitions move with records in flight. */
    private void awaitEvenShares(List<RunningMember> members) {
        Eventually.holds(() -> {
            IntStream.range(0, 6).forEach(partition -> write(name, partition, 100));
            assertThat(members).allMatch(member -> member.partitions() == 6 / members.size());
        });
    }

    private GroupConsumer join() {
        return client.consumer(name, options.build());
    }

    private void create(String topic, int partitions) {
        client.admin()
                .applyTopic(
                        topic, TopicSpec.newBuilder().setPartitions(partitions).build());
    }

    private void write(String topic, int partition, int count) {
        IntStream.range(0, count)
                .mapToObj(_ -> producer.send(
                        ProducerRecord.of(topic, null, new byte[1]).withPartition(partition)))
                .toList()
                .forEach(CompletableFuture::join);
    }

    private static List<ConsumerRecord> read(GroupConsumer consumer, int count) {
        List<ConsumerRecord> records = new ArrayList<>();
        while (records.size() < count) {
            records.addAll(consumer.poll(ENDLESS));
        }
        return records;
    }

    private static List<Long> offsets(GroupConsumer consumer, int count) {
        return read(consumer, count).stream().map(ConsumerRecord::offset).toList();
    }

    private static ErrorReason reasonOf(Runnable action) {
        return catchThrowableOfType(MillraceException.class, action::run).reason();
    }
}
