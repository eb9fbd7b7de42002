package io.millrace.client;

import static io.millrace.client.FakeBroker.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.millrace.api.MillraceException;
import io.millrace.api.TransactionAction;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.v1.AbortedTransaction;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Isolation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The failures that a real coordinator cannot be made to produce at will. Inputs are in partition 0, outputs in 1. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TransactionalProducerTest {
    private static final Duration ENDLESS = Duration.ofSeconds(Long.MAX_VALUE);
    private final MillraceException unavailable =
            new MillraceException(ErrorReason.ERROR_REASON_COORDINATOR_UNAVAILABLE, "away");
    private final MillraceException timedOut =
            new MillraceException(ErrorReason.ERROR_REASON_TRANSACTION_ABORTED, "timed out").with("outcome", "aborted");
    private final MillraceException fenced = TransactionAction.GIVE_UP.addTo(
            new MillraceException(ErrorReason.ERROR_REASON_PRODUCER_FENCED, "another has the name"));

    private final FakeBroker broker = new FakeBroker(2);
    private final FakeTransactions coordinator = broker.transactions;
    private final MillraceClient client = MillraceClient.connect(broker.address());
    private final TransactionalProducer producer = client.transactionalProducer("t");

    @AfterEach
    void stop() {
        client.close();
        broker.close();
    }

    @Test
    void eachTransactionStartsAtSequenceZeroInItsOwnEpoch() {
        producer.send(output(1)).toCompletableFuture().join();
        producer.send(output(2));
        producer.commit();
        producer.commit();
        producer.send(output(3));
        producer.commit();

        assertThat(broker.batches(1))
                .allMatch(batch -> batch.isTransactional() && batch.producerId() == FakeTransactions.PRODUCER_ID)
                .map(batch -> batch.producerEpoch() + "/" + batch.baseSequence())
                .containsExactly("0/0", "0/1", "1/0");
        assertThat(coordinator.outcomes).isEqualTo(Map.of(0, true, 1, true));
    }

    @Test
    void aCommitHoldsEveryRecordOnceWhateverTheStreamsSuffer() {
        Random random = new Random(1);
        List<FakeProduce.Fault> faults = List.of(
                FakeProduce.Fault.BREAK_AFTER_APPEND,
                FakeProduce.Fault.BREAK_BEFORE_APPEND,
                FakeProduce.Fault.BUSY,
                FakeProduce.Fault.UNACKNOWLEDGED);
        broker.produceFaults = () -> random.nextInt(5) == 0 ? faults.get(random.nextInt(4)) : FakeProduce.Fault.NONE;
        TransactionalProducer small = client.transactionalProducer(
                "t",
                Duration.ofMinutes(1),
                ProducerOptions.builder().batchBytes(100).build());

        for (int number = 0; number < 100; number++) {
            small.send(output(number));
            if (number % 20 == 19) {
                small.commit();
                assertThat(broker.numbers(1))
                        .isEqualTo(IntStream.rangeClosed(0, number).boxed().toList());
            }
        }

        assertThat(broker.batches(1)).allMatch(batch -> batch.producerEpoch() == batch.baseOffset() / 20);
    }

    @Test
    void aRefusedRecordRulesOutTheCommitAndTheNextTransactionIsClean() {
        coordinator.writeFailure = new MillraceException(ErrorReason.ERROR_REASON_OUT_OF_ORDER_SEQUENCE, "a gap");
        producer.send(output(1));

        assertThat(actionOf(producer::commit)).isEqualTo(TransactionAction.ABORT);
        assertThat(actionOf(() -> producer.send(output(2)))).isEqualTo(TransactionAction.ABORT);
        coordinator.writeFailure = null;
        producer.abort();
        producer.send(output(3));
        producer.commit();

        assertThat(broker.numbers(1)).containsExactly(3);
        assertThat(coordinator.outcomes).isEqualTo(Map.of(0, false, 1, true));
    }

    @Test
    void aRecordThatNeverLeavesTheClientRulesOutTheCommitToo() {
        producer.send(output(1));
        producer.send(output(2).withPartition(9));

        assertThatThrownBy(producer::commit).hasMessageContaining("has no partition 9");
        assertThat(coordinator.commitCalls).hasValue(0);
    }

    @Test
    void anAbortDoesNotWaitForRecordsThatAreStuck() {
        broker.produceFaults = () -> FakeProduce.Fault.DROP_RESPONSE;
        CompletableFuture<RecordPosition> sent = producer.send(output(1)).toCompletableFuture();
        await().until(() -> broker.numbers(1).size() == 1);
        CompletableFuture<RecordPosition> queued = producer.send(output(2)).toCompletableFuture();

        producer.abort();

        assertThat(sent).isCompletedExceptionally();
        assertThat(queued).isCompletedExceptionally();
    }

    @Test
    void aCommitInDoubtAllowsNothingButAnotherCommit() {
        appendInputs(2);
        GroupConsumer consumer = client.consumer("g", TOPIC);
        producer.poll(consumer, ENDLESS);
        coordinator.lostAnswer = new MillraceException(ErrorReason.ERROR_REASON_INTERNAL, "a fault");

        assertThat(assertThrows(UnknownOutcomeException.class, producer::commit).isResolvable())
                .isTrue();
        assertThrows(UnknownOutcomeException.class, producer::abort);
        assertThrows(UnknownOutcomeException.class, () -> producer.send(output(1)));
        coordinator.lostAnswer = null;
        producer.commit();

        appendInputs(1);
        assertThat(offsets(producer.poll(consumer, ENDLESS))).containsExactly(2L);
        assertThat(coordinator.offsets).hasSize(1);
    }

    @Test
    void aCommitIsRepeatedUntilItsCoordinatorAnswers() {
        producer.send(output(1));
        coordinator.commitFailure = unavailable;
        CompletableFuture<Void> commit = CompletableFuture.runAsync(producer::commit, task -> new Thread(task).start());
        await().until(() -> coordinator.commitCalls.get() > 1);
        coordinator.commitFailure = null;

        commit.join();

        assertThat(coordinator.outcomes).isEqualTo(Map.of(0, true));
    }

    @Test
    void afterADoubtThatStaysTheConsumerGoesOnFromWhereTheGroupStands() {
        appendInputs(2);
        GroupConsumer consumer = client.consumer("g", TOPIC);
        producer.poll(consumer, ENDLESS);
        coordinator.commitFailure = fenced;

        assertThat(assertThrows(UnknownOutcomeException.class, producer::commit).isResolvable())
                .isFalse();

        assertThat(offsets(consumer.poll(ENDLESS))).containsExactly(0L, 1L);
        assertThat(broker.group.joins).hasSize(2);
    }

    @Test
    void aFencedInstanceGivesUpForGood() {
        producer.send(output(1));
        coordinator.commitFailure = fenced.with("outcome", "aborted");

        assertThat(actionOf(producer::commit)).isEqualTo(TransactionAction.GIVE_UP);
        assertThat(actionOf(producer::abort)).isEqualTo(TransactionAction.GIVE_UP);
        assertThat(actionOf(() -> producer.send(output(2)))).isEqualTo(TransactionAction.GIVE_UP);
    }

    @Test
    void polledRecordsComeAgainAfterAnAbortAndMoveTheGroupOnACommit() {
        appendInputs(3);
        GroupConsumer consumer = client.consumer(
                "g", ConsumerOptions.builder().topics(TOPIC).maxPollRecords(2).build());
        producer.poll(consumer, ENDLESS);
        producer.abort();

        assertThat(offsets(producer.poll(consumer, ENDLESS))).containsExactly(0L, 1L);
        producer.commit();
        assertThat(offsets(producer.poll(consumer, ENDLESS))).containsExactly(2L);
        producer.abort();
        assertThat(offsets(producer.poll(consumer, ENDLESS))).containsExactly(2L);

        assertThat(coordinator.offsets).singleElement().satisfies(request -> {
            assertThat(request.getMemberId()).isEqualTo("member-1");
            assertThat(request.getMemberEpoch()).isEqualTo(1);
            assertThat(request.getOffsets(0).getOffset()).isEqualTo(2);
            assertThat(request.getOffsets(0).getLeaderEpoch()).isEqualTo(FakePartition.LEADER_EPOCH);
        });
    }

    @Test
    void recordsOfALostPartitionAreNeverCommitted() {
        appendInputs(1);
        GroupConsumer consumer = client.consumer("g", TOPIC);
        producer.poll(consumer, ENDLESS);
        broker.group.fallSilent();
        assertThat(offsets(producer.poll(consumer, ENDLESS))).containsExactly(0L);

        TransactionException failure = assertThrows(TransactionException.class, producer::commit);

        assertThat(failure.reason()).isEqualTo(ErrorReason.ERROR_REASON_MEMBER_FENCED);
        assertThat(failure.action()).isEqualTo(TransactionAction.ABORT);
        assertThat(coordinator.offsets).isEmpty();
    }

    @Test
    void refusedOffsetsRuleOutTheCommit() {
        coordinator.offsetsFailure = new MillraceException(ErrorReason.ERROR_REASON_GROUP_NOT_EMPTY, "it has members");
        producer.addOffsets(
                "g", List.of(CommittedOffset.newBuilder().setTopic(TOPIC).build()));

        assertThat(actionOf(producer::commit)).isEqualTo(TransactionAction.ABORT);
        assertThat(coordinator.commitCalls).hasValue(0);
    }

    @Test
    void aRevokedPartitionIsReleasedOnceItsTransactionIsCommitted() {
        appendInputs(2);
        GroupConsumer consumer = client.consumer("g", TOPIC);
        producer.poll(consumer, ENDLESS);
        broker.group.revokeFirst();
        assertThat(producer.poll(consumer, Duration.ofMillis(100))).isEmpty();
        assertThat(broker.group.releases).isEmpty();

        producer.commit();

        while (broker.group.releases.isEmpty()) {
            assertThat(producer.poll(consumer, Duration.ofMillis(10))).isEmpty();
        }
        assertThat(broker.group.offset(0)).isEqualTo(2);
    }

    @Test
    void aRunDoesAbortedWorkAgainAndCommitsThePollInWhichItIsClosed() {
        appendInputs(2);
        GroupConsumer consumer = client.consumer("g", TOPIC);
        List<Long> handled = new ArrayList<>();
        coordinator.commitFailure = timedOut;

        producer.run(consumer, record -> {
            handled.add(record.offset());
            if (handled.size() == 3) {
                coordinator.commitFailure = null;
                consumer.close();
            }
        });

        assertThat(handled).containsExactly(0L, 1L, 0L, 1L);
        assertThat(coordinator.outcomes).isEqualTo(Map.of(0, false, 1, true));
        assertThat(broker.group.offset(0)).isEqualTo(2);
    }

    @Test
    void aRunEndsOnWhatRepeatingCannotMend() {
        appendInputs(1);
        GroupConsumer consumer = client.consumer("g", TOPIC);

        assertThatThrownBy(() ->
                        producer.run(consumer, record -> producer.send(output(1).withPartition(9))))
                .hasMessageContaining("has no partition 9");
        assertThatThrownBy(() -> producer.run(consumer, record -> {
                    throw new IllegalStateException("the handler failed");
                }))
                .hasMessage("the handler failed");

        assertThat(offsets(producer.poll(consumer, ENDLESS))).containsExactly(0L);
        assertThat(coordinator.commitCalls).hasValue(0);
    }

    @Test
    void aHandlerCannotEndTheTransactionThatHoldsItsPoll() {
        appendInputs(2);
        GroupConsumer consumer = client.consumer("g", TOPIC);

        producer.run(consumer, record -> {
            assertThatThrownBy(producer::commit).hasMessageContaining("by itself");
            assertThatThrownBy(producer::abort).hasMessageContaining("by itself");
            consumer.close();
        });

        assertThat(coordinator.outcomes).isEqualTo(Map.of(0, true));
    }

    @Test
    void aRunGivesUpOnFailuresThatLastButNotOnOneAfterAnIdleSpell() {
        appendInputs(1);
        GroupConsumer consumer = client.consumer("g", TOPIC);
        TransactionLoop impatient = new TransactionLoop(producer, 1);
        coordinator.commitFailure = timedOut;

        impatient.take(consumer, consumer.poll(ENDLESS), record -> {});
        List<ConsumerRecord> again = consumer.poll(ENDLESS);
        impatient.take(consumer, List.of(), record -> {});
        impatient.take(consumer, again, record -> {});

        assertThat(actionOf(() -> impatient.take(consumer, consumer.poll(ENDLESS), record -> {})))
                .isEqualTo(TransactionAction.ABORT);
        assertThat(coordinator.outcomes).hasSize(3);
    }

    @Test
    void closingEndsALongPoll() {
        GroupConsumer consumer = client.consumer("g", TOPIC);
        CompletableFuture<Void> poll =
                CompletableFuture.runAsync(() -> producer.poll(consumer, ENDLESS), task -> new Thread(task).start());
        await().until(() -> !broker.fetches.isEmpty());

        producer.close();

        assertThatThrownBy(poll::join).hasMessageContaining("the producer is closed");
    }

    @Test
    void closingAbortsWhatIsOpen() {
        producer.send(output(1));

        producer.close();

        assertThat(coordinator.outcomes).isEqualTo(Map.of(0, false));
        assertThat(actionOf(producer::commit)).isEqualTo(TransactionAction.GIVE_UP);
    }

    @Test
    void aReaderSkipsOnlyTheAbortedRangesOfTheirOwnProducer() {
        for (int producerId : List.of(1, 2, 1, 1)) {
            BatchBuilder builder = new BatchBuilder(Compression.NONE, 0);
            builder.tryAppend(0, null, new byte[1], List.of(), Integer.MAX_VALUE);
            RecordBatch batch = builder.build();
            batch.stampTransaction(producerId, (short) broker.batches(0).size(), 0);
            broker.append(0, batch);
        }
        broker.partitions
                .get(0)
                .aborted
                .add(AbortedTransaction.newBuilder()
                        .setProducerId(1)
                        .setMarkerOffset(3)
                        .build());
        ReaderOptions all = ReaderOptions.builder()
                .isolation(Isolation.ISOLATION_READ_UNCOMMITTED)
                .build();

        assertThat(offsets(client.reader(TOPIC).poll(ENDLESS))).containsExactly(1L, 3L);
        assertThat(offsets(client.reader(TOPIC, all).poll(ENDLESS))).containsExactly(0L, 1L, 2L, 3L);
    }

    private void appendInputs(int count) {
        BatchBuilder builder = new BatchBuilder(Compression.NONE, 0);
        for (int i = 0; i < count; i++) {
            builder.tryAppend(i, null, new byte[1], List.of(), Integer.MAX_VALUE);
        }
        broker.append(0, builder.build());
    }

    private static ProducerRecord output(int number) {
        return Promises.numbered(number, 4).withPartition(1);
    }

    private static TransactionAction actionOf(Runnable call) {
        return assertThrows(TransactionException.class, call::run).action();
    }

    private static List<Long> offsets(List<ConsumerRecord> records) {
        return records.stream().map(ConsumerRecord::offset).toList();
    }
}
