package io.millrace.broker.sim;

import static io.millrace.v1.Isolation.ISOLATION_READ_COMMITTED;
import static io.millrace.v1.Isolation.ISOLATION_READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.broker.routing.PartitionCursor;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.Vote;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.PartitionOffsets;
import io.millrace.v1.TopicSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** What a partition does for transactions: its gate, its markers, its votes and what it shows. */
class ParticipantTest extends ParticipantScenario {
    private final Writer writer = new Writer(1, true);
    private final Writer other = new Writer(2, true);
    private final Writer keepsEpoch = new Writer(3, false);

    @TwoTimings
    void readersSeeNothingFromTheOldestOpenTransactionOnAndNoAbortedRecord(long seed) {
        start(seed, threeReplicas());
        other.write("aborted").abort();
        write("before");
        writer.write("first");
        other.write("second").commit();
        write("after");

        for (BrokerHost broker : List.of(a, b)) {
            assertThat(readCommitted(broker)).containsExactly("before");
            assertThat(readToEnd(cursor(broker, 0, ISOLATION_READ_UNCOMMITTED)))
                    .containsExactly("aborted", "before", "first", "second", "after");
            assertThat(offsets(broker, ISOLATION_READ_COMMITTED))
                    .extracting(PartitionOffsets::getOffsetAtTime, PartitionOffsets::getLatest)
                    .containsExactly(2L, 3L);
            assertThat(offsets(broker, ISOLATION_READ_UNCOMMITTED))
                    .extracting(PartitionOffsets::getOffsetAtTime, PartitionOffsets::getLatest)
                    .containsExactly(0L, 7L);
        }
        assertThat(describe().getLastStableOffset()).isEqualTo(3);

        a.kill();
        untilLeaderIsNot(a);
        assertThat(readCommitted(b)).containsExactly("before");
        writer.commit();
        assertThat(readCommitted(b)).containsExactly("before", "first", "second", "after");
    }

    @TwoTimings
    void aWaitingReaderIsWokenByTheMarkerAndNotByRecordsThatItCannotRead(long seed) {
        start(seed, threeReplicas());
        writer.write("first");
        List<BrokerHost> woken = new ArrayList<>();
        for (BrokerHost broker : List.of(a, b)) {
            PartitionCursor cursor = cursor(broker, 0, ISOLATION_READ_COMMITTED);
            assertThat(readToEnd(cursor)).isEmpty();
            assertThat(cursor.watch(() -> woken.add(broker))).isTrue();
        }

        write("after");
        world.advance(1_000);
        assertThat(woken).isEmpty();

        writer.abort();
        until("both readers woken", () -> woken.size() == 2);
    }

    @TwoTimings
    void aMarkerCountsOnlyOnceItIsCommitted(long seed) {
        start(seed, threeReplicas());
        writer.write("first");
        cut(a, b.id);
        Marker marker = writer.decide(true);

        CompletableFuture<Boolean> original = leading().mark(marker);
        CompletableFuture<Boolean> repeated = leading().mark(marker);
        world.advance(200);

        assertThat(original).isNotDone();
        assertThat(repeated).isNotDone();
        assertThat(readCommitted(a)).isEmpty();
        network.mendAll();
        cluster.await(repeated);
        assertThat(logOn(a).endOffset()).isEqualTo(2);
        assertThat(readCommitted(a)).containsExactly("first");
    }

    @TwoTimings
    void batchesWaitInOrderForTheCoordinatorAndShareItsRefusal(long seed) {
        start(seed, threeReplicas());
        consents = false;
        List<CompletableFuture<WriteOutcome>> admitted = List.of(offer(writer.batch("1")), offer(writer.batch("2")));
        List<CompletableFuture<WriteOutcome>> refused = List.of(offer(other.batch("3")), offer(other.batch("4")));
        write("plain");
        assertThat(questions).hasSize(2);

        nextQuestion().consent(1);
        nextQuestion()
                .answer()
                .completeExceptionally(new MillraceException(ErrorReason.ERROR_REASON_TRANSACTION_CLOSED, "over"));

        admitted.forEach(write -> assertThat(cluster.await(write)).isInstanceOf(WriteOutcome.Written.class));
        refused.forEach(write -> assertNotWritten(write, ErrorReason.ERROR_REASON_TRANSACTION_CLOSED));
        assertNotWritten(
                offer(Values.batchOf(List.of("outside")).build(writer.id, (short) 0, 2)),
                ErrorReason.ERROR_REASON_INVALID_FIELD);
        writer.commit();
        assertThat(readCommitted(a)).containsExactly("plain", "1", "2");
    }

    @TwoTimings
    void consentThatTheTransactionsMarkerHasOvertakenAdmitsNothing(long seed) {
        start(seed, threeReplicas());
        consents = false;
        CompletableFuture<WriteOutcome> late = offer(keepsEpoch.batch("late"));
        Question first = nextQuestion();
        keepsEpoch.abort();

        first.consent(1);
        nextQuestion()
                .answer()
                .completeExceptionally(new MillraceException(ErrorReason.ERROR_REASON_TRANSACTION_CLOSED, "over"));

        assertNotWritten(late, ErrorReason.ERROR_REASON_TRANSACTION_CLOSED);
    }

    @TwoTimings
    void theMarkerOfTheTransactionBeforeCostsNoSecondQuestion(long seed) {
        start(seed, threeReplicas());
        Marker marker = writer.write("first").decide(true);
        consents = false;
        CompletableFuture<WriteOutcome> next = offer(writer.batch("second"));
        Question question = nextQuestion();

        mark(marker);
        question.consent(2);

        assertThat(cluster.await(next)).isInstanceOf(WriteOutcome.Written.class);
        assertThat(readCommitted(a)).containsExactly("first");
    }

    @TwoTimings
    void aMarkerFencesAProducerThatThePartitionHasNeverSeen(long seed) {
        start(seed, threeReplicas());
        RecordBatch late = writer.batch("late");
        writer.abort();

        assertNotWritten(offer(late), ErrorReason.ERROR_REASON_PRODUCER_FENCED);
        writer.write("next").commit();
        assertThat(readCommitted(a)).containsExactly("next");
    }

    @TwoTimings
    void aHeldUpMarkerDoesNotTouchTheNextTransactionEvenOnANewCopy(long seed) {
        start(seed, threeReplicas());
        keepsEpoch.decisions = Integer.MAX_VALUE - 1;
        List<Marker> heldUp = List.of(
                writer.write("1").commit(),
                keepsEpoch.write("2").commit(),
                keepsEpoch.write("3").abort());
        writer.write("aborted");
        keepsEpoch.write("4");
        b.wipe();
        untilIsrIs(a, c);
        lead(b);

        heldUp.forEach(this::mark);

        assertThat(logOn(b).endOffset()).isEqualTo(8);
        writer.abort();
        keepsEpoch.commit();
        assertThat(readCommitted(b)).containsExactly("1", "2", "4");
    }

    @TwoTimings
    void aVoteSaysWhetherEveryBatchIsThere(long seed) {
        start(seed, threeReplicas());
        Vote.Builder vote = Vote.newBuilder().setProducerId(writer.id).setNextSequence(2);
        assertThat(cluster.await(leading().vote(vote.build()))).isFalse();
        writer.write("1");
        assertThat(cluster.await(leading().vote(vote.build()))).isFalse();
        writer.write("2");
        assertThat(cluster.await(leading().vote(vote.build()))).isTrue();
        assertThat(cluster.await(leading().vote(vote.clone().setProducerEpoch(1).build())))
                .isFalse();
        writer.abort();
        assertThat(cluster.await(leading().vote(vote.build()))).isFalse();
    }

    @TwoTimings
    void aLeaderAsksAboutAnOverdueTransactionUntilItHasAnAnswer(long seed) {
        start(seed, threeReplicas());
        Marker lost = writer.write("first").decide(true);
        world.advance(9_000);
        assertThat(questions).isEmpty();

        Question first = nextQuestion();
        assertThat(first.call().getInquire().getPartitions(0).getTopicId()).isEqualTo(partition.topicId);
        first.answer().complete(TransactionAnswer.getDefaultInstance());
        world.advance(9_000);
        assertThat(questions).isEmpty();
        nextQuestion().tell(lost);

        until("the marker", () -> partition.committedEnd() == 2);
        assertThat(readCommitted(a)).containsExactly("first");
        world.advance(30_000);
        assertThat(questions).isEmpty();
    }

    @TwoTimings
    void aLateAnswerDoesNotEndTheNextTransaction(long seed) {
        start(seed, threeReplicas());
        keepsEpoch.write("first");
        Question question = nextQuestion();
        Marker marker = keepsEpoch.abort();
        keepsEpoch.write("second");

        question.tell(marker);
        world.advance(1_000);

        keepsEpoch.commit();
        assertThat(readCommitted(a)).containsExactly("second");
    }

    @TwoTimings
    void aTransactionWhoseMarkerWasLostIsNotMergedWithTheNext(long seed) {
        start(seed, threeReplicas());
        Marker lost = writer.write("aborted").decide(false);
        RecordBatch next = writer.batch("next");

        assertNotWritten(offer(next), ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE);
        refusal(
                ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE,
                () -> mark(lost.toBuilder()
                        .setProducerEpoch(1)
                        .setNumber(2)
                        .setCommit(true)
                        .build()));
        assertThat(questions).hasSize(1);
        nextQuestion().tell(lost);

        assertThat(cluster.await(offer(next))).isInstanceOf(WriteOutcome.Written.class);
        writer.commit();
        assertThat(readCommitted(a)).containsExactly("next");
    }

    @TwoTimings
    void recordsThatAreDeletedInsideAnOpenTransactionLeaveTheRestHidden(long seed) {
        TopicSpec.Builder spec = threeReplicas();
        spec.getSegmentBuilder().setBytes(1_024);
        start(seed, spec);
        IntStream.range(0, 40).forEach(i -> writer.write("aborted " + i));
        write("after");
        partition.deletionRequested(30);
        cluster.await(leading().deleteBefore(30));
        assertThat(offsets(a, ISOLATION_READ_COMMITTED).getLatest()).isEqualTo(30);

        b.wipe();
        untilIsrIs(a, c);
        lead(b);
        assertThat(readCommitted(b)).isEmpty();
        writer.abort();

        assertThat(readCommitted(b)).containsExactly("after");
        lead(a);
        assertThat(readCommitted(a)).containsExactly("after");
    }
}
