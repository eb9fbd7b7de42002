package io.millrace.client;

import static io.millrace.client.FakeBroker.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.millrace.api.MillraceException;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.client.CommitException.Outcome;
import io.millrace.v1.AssignedPartition;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.OnOutOfRange;
import io.millrace.v1.Skip;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The moments that a real coordinator cannot be made to produce at will. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class GroupConsumerTest {
    private static final Duration ENDLESS = Duration.ofSeconds(Long.MAX_VALUE);
    private static final long FREQUENT_PINGS = 300;

    private final FakeBroker broker = new FakeBroker(2);
    private final FakeGroup group = broker.group;
    private final MillraceClient client = MillraceClient.connect(broker.address());
    private final List<String> events = new ArrayList<>();
    private final ConsumerOptions.Builder options = ConsumerOptions.builder()
            .topics(TOPIC)
            .listener(new PartitionListener() {
                @Override
                public void onAssigned(List<AssignedPartition> partitions) {
                    partitions.forEach(each -> events.add("assigned " + each.getPartition()));
                }

                @Override
                public void onRevoked(List<AssignedPartition> partitions) {
                    partitions.forEach(each -> events.add("revoked " + each.getPartition()));
                }

                @Override
                public void onLost(List<AssignedPartition> partitions) {
                    partitions.forEach(each -> events.add("lost " + each.getPartition()));
                }

                @Override
                public void onSkipped(AssignedPartition partition, Skip skip) {
                    events.add("from " + skip.getFromOffset() + " to " + skip.getToOffset());
                }
            });

    @AfterEach
    void stop() {
        client.close();
        broker.close();
    }

    @Test
    void aRecordWhoseHandlerThrowsIsNotCommittedAndComesAgain() {
        append(0, 5);
        GroupConsumer consumer = join();

        assertThrows(
                IllegalStateException.class,
                () -> consumer.run(record -> {
                    if (record.offset() == 3) {
                        throw new IllegalStateException("the handler failed");
                    }
                }));

        assertThat(offsets(consumer.poll(ENDLESS))).containsExactly(3L, 4L);
        consumer.close();
        assertThat(group.offset(0)).isEqualTo(3);
        assertThat(group.stored.get(0).getLeaderEpoch()).isEqualTo(FakePartition.LEADER_EPOCH);
    }

    @Test
    void aHandlerThatClosesTheConsumerHasItsOwnRecordCommitted() {
        append(0, 5);
        GroupConsumer consumer = join();

        consumer.run(record -> consumer.close());

        assertThat(group.offset(0)).isEqualTo(1);
        assertThat(events).containsExactly("assigned 0", "assigned 1", "revoked 0", "revoked 1");
    }

    @Test
    void aDeadLetterAcknowledgesNothingAndFailsUnlessItIsConfirmed() {
        append(0, 2);
        try (GroupConsumer without = join()) {
            ConsumerRecord record = without.poll(ENDLESS).get(0);
            assertThatThrownBy(() -> without.deadLetter(record, "bad")).hasMessageContaining("deadLetterTopic");
        }
        options.deadLetterTopic("dead");
        GroupConsumer consumer = join();
        List<ConsumerRecord> records = consumer.poll(ENDLESS);

        consumer.deadLetter(records.get(1), "bad");
        assertThat(group.rejections.get(0).getRangesList()).containsExactly(Ranges.between(1, 2));
        assertThat(group.rejections.get(0).getEpoch()).isEqualTo(2);

        group.acks = FakeGroup.Acks.DROPPED_THEN_CUT;
        for (var outcome : List.of(CommitException.Outcome.UNKNOWN, CommitException.Outcome.NOT_STORED)) {
            assertThat(assertThrows(CommitException.class, () -> consumer.deadLetter(records.get(0), "bad"))
                            .outcome())
                    .isEqualTo(outcome);
        }
        assertThat(group.offset(0)).isZero();
    }

    @Test
    void anInterruptEndsARunAndCloseStillCommits() {
        append(0, 5);
        try (GroupConsumer consumer = join()) {
            assertThrows(
                    MillraceException.class,
                    () -> consumer.run(record -> Thread.currentThread().interrupt()));
        }

        assertThat(Thread.interrupted()).isTrue();
        assertThat(group.offset(0)).isEqualTo(1);
    }

    @Test
    void aRevokedPartitionIsReleasedOnlyOnceItsRecordsAreCommitted() {
        append(0, 5);
        options.maxPollRecords(2);
        group.leaseMs = FREQUENT_PINGS;
        GroupConsumer consumer = join();
        List<ConsumerRecord> held = consumer.poll(ENDLESS);

        group.revokeFirst();
        awaitPongs();
        append(1, 1);

        assertThat(consumer.poll(ENDLESS)).map(ConsumerRecord::partition).containsExactly(1);
        awaitPongs();
        assertThat(group.releases).isEmpty();
        consumer.ack(held);
        await().until(() -> group.releases.size() == 1);
        assertThat(group.offset(0)).isEqualTo(2);
        group.dropRevoked();
        consumer.close();
        assertThat(events).containsExactly("assigned 0", "assigned 1", "revoked 0", "revoked 1");
    }

    @Test
    void aRevocationThatIsCalledOffNeitherSkipsNorRepeats() {
        append(0, 5);
        options.maxPollRecords(2);
        group.leaseMs = FREQUENT_PINGS;
        GroupConsumer consumer = join();
        consumer.ack(consumer.poll(ENDLESS));
        group.revokeFirst();
        awaitPongs();
        assertThat(consumer.poll(Duration.ZERO)).isEmpty();

        group.cancelRevocation();

        assertThat(offsets(consumer.poll(ENDLESS))).containsExactly(2L, 3L);
        assertThat(events).endsWith("revoked 0", "assigned 0");
    }

    @Test
    void nothingIsHandedOutWithoutALease() {
        append(0, 1);
        group.leaseMs = 0;
        GroupConsumer consumer = join();

        assertThat(consumer.poll(Duration.ofMillis(300))).isEmpty();

        group.leaseMs = 60_000;
        assertThat(consumer.poll(ENDLESS)).hasSize(1);
    }

    @Test
    void aSilentBrokerIsLeftAndThePreviousMemberNamed() {
        append(0, 2);
        GroupConsumer consumer = join();
        List<ConsumerRecord> stale = consumer.poll(ENDLESS);

        group.fallSilent();
        await().until(() -> group.joins.size() > 1);

        assertThat(group.joins.get(1).getPreviousMemberId()).isEqualTo("member-1");
        assertThat(offsets(consumer.poll(ENDLESS))).containsExactly(0L, 1L);
        assertThat(events).containsSubsequence("lost 0", "assigned 0");
        assertThat(assertThrows(CommitException.class, () -> consumer.commit(stale))
                        .outcome())
                .isEqualTo(Outcome.NOT_STORED);
        assertThat(group.offset(0)).isZero();
    }

    @Test
    void aCommitWhoseAnswerIsLostFindsOutWhatBecameOfIt() {
        append(0, 2);
        GroupConsumer consumer = join();

        group.acks = FakeGroup.Acks.STORED_THEN_CUT;
        consumer.commit(consumer.poll(ENDLESS).get(0), "first");
        group.acks = FakeGroup.Acks.DROPPED_THEN_CUT;
        ConsumerRecord second = consumer.poll(ENDLESS).get(0);
        CommitException failure = assertThrows(CommitException.class, () -> consumer.commit(second, "second"));

        assertThat(second.offset()).isEqualTo(1);
        assertThat(failure.outcome()).isEqualTo(Outcome.NOT_STORED);
        assertThat(group.stored.get(0).getMetadata()).isEqualTo("first");
    }

    @Test
    void aCommitThatIsNeverAnsweredIsUnknown() {
        append(0, 1);
        group.acks = FakeGroup.Acks.DROPPED;
        // Loading gRPC must not count against the short timeout.
        join().close();
        try (MillraceClient hasty = MillraceClient.builder(broker.address())
                .callTimeout(Duration.ofSeconds(2))
                .build()) {
            GroupConsumer consumer = hasty.consumer("g", TOPIC);
            List<ConsumerRecord> records = consumer.poll(ENDLESS);

            assertThat(assertThrows(CommitException.class, () -> consumer.commit(records))
                            .outcome())
                    .isEqualTo(Outcome.UNKNOWN);
            consumer.close(Duration.ZERO);
        }
    }

    @Test
    void aDivergedLogIsReadAgainFromWhereItDiffersAndOldRecordsCountForNothing() {
        append(0, 6);
        GroupConsumer consumer = join();
        List<ConsumerRecord> before = consumer.poll(ENDLESS);
        consumer.commit(before.get(4));

        // Like a real broker it tells every stream, since the first may be one that the consumer has just given up.
        AtomicBoolean wentBack = new AtomicBoolean();
        broker.refuseFetch = cursor -> {
            wentBack.compareAndSet(false, cursor.getPartition() == 0 && cursor.getOffset() == 2);
            return cursor.getPartition() == 0 && !wentBack.get()
                    ? new MillraceException(ErrorReason.ERROR_REASON_LOG_DIVERGED, "rewritten").with("diverged_at", 2)
                    : null;
        };
        broker.serveFetches();

        assertThat(offsets(consumer.poll(ENDLESS))).containsExactly(2L, 3L, 4L, 5L);
        consumer.ack(before);
        consumer.close();
        assertThat(group.offset(0)).isEqualTo(2);
        assertThat(events).contains("from 6 to 2");
    }

    @Test
    void aJumpToTheLatestOffsetStopsBeforeAnOpenTransaction() {
        append(0, 6);
        broker.refuseFetch = cursor -> cursor.getPartition() == 0 && cursor.getOffset() == 0
                ? new MillraceException(ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE, "deleted")
                        .with("last_stable_offset", 4)
                        .with("high_watermark", 5)
                : null;
        options.onOutOfRange(OnOutOfRange.ON_OUT_OF_RANGE_LATEST);

        assertThat(offsets(join().poll(ENDLESS))).containsExactly(4L, 5L);
    }

    @Test
    void streamsThatEndWhenFullServeEveryPartitionInOrder() {
        for (int batch = 0; batch < 40; batch++) {
            append(batch % 2, 3);
        }
        Calls calls =
                new Calls(new Brokers(ServerAddress.parse(broker.address()), Credentials.NONE), 30 * Nanos.SECOND);
        ReaderOptions parking = ReaderOptions.builder().build().share(1, true);
        List<ConsumerRecord> records = new ArrayList<>();
        try (Reader reader = new Reader(calls, ReadPositions.resolve(calls, TOPIC, parking), parking, closed -> {})) {
            while (records.size() < 120) {
                records.addAll(reader.poll(ENDLESS));
            }
        } finally {
            calls.brokers().close();
        }

        assertThat(records.subList(0, 6)).map(ConsumerRecord::partition).contains(0, 1);
        assertThat(offsets(
                        records.stream().filter(each -> each.partition() == 1).toList()))
                .isEqualTo(LongStream.range(0, 60).boxed().toList());
    }

    @Test
    void aConsumerFetchesForItsRack() {
        append(0, 1);
        options.rack("near");

        assertThat(join().poll(ENDLESS)).hasSize(1);

        assertThat(broker.fetches).map(fetch -> fetch.request.getRack()).containsOnly("near");
        assertThat(group.joins).map(join -> join.getRack()).containsOnly("near");
    }

    @Test
    void aRecordOfAReaderIsRefused() {
        append(0, 1);
        ConsumerRecord foreign = client.reader(TOPIC).poll(ENDLESS).get(0);

        assertThatThrownBy(() -> join().ack(foreign)).hasMessageContaining("did not come from this consumer");
    }

    private GroupConsumer join() {
        return client.consumer("g", options.build());
    }

    /** Lets two rounds of messages pass each way. */
    private void awaitPongs() {
        int before = group.pongs.get();
        await().until(() -> group.pongs.get() >= before + 2);
    }

    private void append(int partition, int count) {
        BatchBuilder builder = new BatchBuilder(Compression.NONE, 0);
        for (int i = 0; i < count; i++) {
            builder.tryAppend(i, null, new byte[1], List.of(), Integer.MAX_VALUE);
        }
        broker.append(partition, builder.build());
    }

    private static List<Long> offsets(List<ConsumerRecord> records) {
        return records.stream().map(ConsumerRecord::offset).toList();
    }
}
