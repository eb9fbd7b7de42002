package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.api.CoordinatedIds;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.DescribeProducerResponse;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Position;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.Retention;
import io.millrace.v1.TopicSpec;
import io.millrace.v1.TransactionState;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** A named producer's retries. */
class NamedProducerTest extends TransactionScenario {
    private static final long DAY_MS = 86_400_000;

    @Timings
    void aRetryThroughAnotherBrokerAfterAFailoverAndAGrowthWritesEachRecordOnce(long seed) {
        start(seed, 2);
        String[] values = IntStream.range(0, 12).mapToObj(i -> "v" + i).toArray(String[]::new);
        ProduceRequest.Builder keyed = call(5, values);
        keyed.getRecordsBuilderList().subList(0, 8).forEach(record -> record.setKey(record.getValue()));
        ProduceRequest request = keyed.build();

        var _ = later(a, broker -> broker.produce(request));
        world.advance(world.delay(seed * 8));
        a.kill();
        untilLeaderIsNot(a);
        cluster.start();
        cluster.await(cluster.request(change ->
                change.getAlterTopicBuilder().setName("t").getSpecBuilder().setPartitions(5)));
        converge();

        List<Position> positions = through(b, broker -> broker.produce(request));
        List<Position> again = through(c, broker -> broker.produce(request));
        assertThat(again).isEqualTo(positions);
        assertCommitted(values);
    }

    @Test
    void aCallOfManyBatchesIsCompletedByItsRepetition() {
        start(1, threeReplicas().setMaxBatchBytes(1_024));
        cluster.provideOffsets();
        cluster.provideTransactionState();
        converge();
        String[] values =
                IntStream.range(0, 30).mapToObj(i -> i + "x".repeat(600)).toArray(String[]::new);
        ProduceRequest request = call(1, values).build();
        var _ = later(b, broker -> broker.produce(request));
        until("some batches", () -> partition.committedEnd() >= 10);
        b.kill();
        cluster.start();
        converge();
        assertThat(describeProducer().getComplete()).isFalse();

        List<Position> positions = through(c, broker -> broker.produce(request));

        assertThat(positions)
                .map(Position::getOffset)
                .isEqualTo(LongStream.range(0, 30).boxed().toList());
        assertCommitted(values);
        assertThat(describeProducer().getComplete()).isTrue();
    }

    @Test
    void anEarlierSequenceOrOtherContentIsRefusedWithTheLastSequence() {
        start(1, 1);
        send(call(3, "three"));
        send(call(9, "nine"));

        for (var refusal : Map.of(
                        ErrorReason.ERROR_REASON_SEQUENCE_PASSED, call(3, "three"),
                        ErrorReason.ERROR_REASON_SEQUENCE_REUSED, call(9, "other"))
                .entrySet()) {
            assertThatThrownBy(() -> send(refusal.getValue())).isInstanceOfSatisfying(MillraceException.class, why -> {
                assertThat(why.reason()).isEqualTo(refusal.getKey());
                assertThat(why.metadata()).containsEntry("last_sequence", "9");
            });
        }

        assertThat(describeProducer().getLastSequence()).isEqualTo(9);
        assertCommitted("three", "nine");
    }

    @Test
    void namesAreRememberedForAWeekAndThenForgotten() {
        start(1, threeReplicas().setRetention(Retention.newBuilder().setTimeMs(30 * DAY_MS)));
        cluster.provideTransactionState();
        converge();
        List<Position> positions = send(call(1, "once"));
        init();

        passDays(6);
        assertThat(send(call(1, "once"))).isEqualTo(positions);
        assertThat(state()).isEqualTo(TransactionState.TRANSACTION_STATE_EMPTY);

        passDays(2);
        assertRefused(ErrorReason.ERROR_REASON_PRODUCER_NOT_FOUND, this::describeProducer);
        assertRefused(ErrorReason.ERROR_REASON_PRODUCER_NOT_FOUND, this::state);
    }

    @Test
    void aBrokerRefusesNewNamesPastItsMemoryAndStillServesTheOthers() {
        start(1, 1);
        send(call(1, "first"));

        assertRefused(
                ErrorReason.ERROR_REASON_PRODUCER_LIMIT,
                () -> IntStream.range(0, 1_000)
                        .forEach(i -> send(call(1, "by " + i).setProducerName(i + "n".repeat(240)))));

        assertThat(send(call(2, "second"))).hasSize(1);
    }

    private void passDays(int days) {
        world.time.jumpWallClock(days * DAY_MS);
        world.advance(610_000);
    }

    private static ProduceRequest.Builder call(long sequence, String... values) {
        return records(values).setProducerName(NAME).setSequence(sequence);
    }

    private List<Position> send(ProduceRequest.Builder request) {
        return ask(broker -> broker.produce(request.build()));
    }

    private DescribeProducerResponse describeProducer() {
        return ask(broker -> broker.core.produceRequests().describeProducer(NAME));
    }

    @Test
    void aDiskTooFullForACheckpointKeepsTheRecordsThatARepetitionIsKnownBy() {
        TopicSpec.Builder spec = TieredScenario.tiered().setReplicas(1).setMinInSyncReplicas(1);
        spec.getTieringBuilder().getLocalRetentionBuilder().setBytes(1_000_000);
        start(1, spec);
        RecordBatch batch = Values.batchOf(List.of("once")).build(CoordinatedIds.named(1, 0), (short) 0, 0);
        Supplier<WriteOutcome> repeat = () -> {
            CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
            a.running()
                    .append(
                            partition,
                            RecordBatch.of(ByteBuffer.allocate(batch.sizeInBytes())
                                    .put(batch.buffer())
                                    .flip()),
                            outcome::complete);
            return cluster.await(outcome);
        };
        assertThat(repeat.get()).isInstanceOf(WriteOutcome.Written.class);
        write(IntStream.range(0, 40).mapToObj(i -> "later" + i).toArray(String[]::new));
        world.advance(3_000);

        a.disk().leaveFree(0);
        // Dropped segments would soon make room for a checkpoint, so the crash must follow their deletion closely.
        for (int ms = 0; ms < 5_000 && replicaOn(a).log().startOffset() == 0; ms += 10) {
            world.advance(10);
        }
        world.advance(200);
        a.kill();
        a.disk().addAmpleSpace();
        cluster.start();
        converge();

        assertThat(repeat.get())
                .isInstanceOfSatisfying(
                        WriteOutcome.Written.class,
                        again -> assertThat(again.position().baseOffset()).isZero());
    }
}
