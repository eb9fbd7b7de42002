package io.millrace.broker.sim;

import static io.millrace.v1.SettleAction.SETTLE_ACTION_ACCEPT;
import static io.millrace.v1.SettleAction.SETTLE_ACTION_REJECT;
import static io.millrace.v1.SettleAction.SETTLE_ACTION_RETRY;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.broker.group.queue.Ranges;
import io.millrace.internal.v1.ClaimGroupRequest;
import io.millrace.v1.Cleanup;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.Delivery;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Join;
import io.millrace.v1.LogPosition;
import io.millrace.v1.ResetTarget;
import io.millrace.v1.Settle;
import io.millrace.v1.TopicSpec;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** How records reach a dead-letter topic, and come back from it. */
class DeadLetterTest extends QueueScenario {
    @Timings
    void aRecordThatAlwaysFailsIsTriedExactlyMaxDeliveriesTimesAcrossALeadersDeath(long seed) {
        startWithDeadLetters(seed, threeReplicas());
        produce("t", 0, "k=poison");
        SimulatedConsume worker = always(bystander(0), burying().setMaxDeliveries(8), SETTLE_ACTION_RETRY, 0);
        until("two tries", () -> tries(worker).size() >= 2);
        world.advance(world.delay(30));

        coordinator().kill();
        untilCounts("a dead letter", counts -> counts.getDeadLettered() == 1);

        assertThat(tries(worker))
                .isEqualTo(IntStream.rangeClosed(1, 8)
                        .mapToObj(i -> "k=poison#" + i)
                        .toList());
        assertThat(offsets()).containsExactly(1L);
        assertThat(deadLetters()).singleElement().satisfies(letter -> {
            assertThat(letter.getKey().toStringUtf8()).isEqualTo("k");
            assertThat(letter.getValue().toStringUtf8()).isEqualTo("k=poison");
            assertThat(headersOf(letter))
                    .isEqualTo(Map.of(
                            "millrace-group", "g",
                            "millrace-topic", "t",
                            "millrace-partition", "0",
                            "millrace-offset", "0",
                            "millrace-timestamp", "1",
                            "millrace-deliveries", "8",
                            "millrace-cause", "retried",
                            "millrace-reason", "because"));
        });
    }

    @TwoTimings
    void lettersWaitForATopicThatIsMissingOrTooSmallAndBlockNothing(long seed) {
        start(seed, 1);
        produce("t", 0, "x".repeat(3_000), "small");
        SimulatedConsume worker = always(a, burying(), SETTLE_ACTION_REJECT, 0);
        untilCounts("two that wait", counts -> counts.getDeadLettersWaiting() == 2);
        world.advance(1_000);
        assertThat(describe().getGroup().getDeadLetterProblem()).contains("\"dead\"");
        assertThat(describe().getGroup().getLag()).isZero();

        cluster.createTopic("dead", threeReplicas().setMaxBatchBytes(1_024).build());
        produce("t", 0, "later");
        untilCounts("two letters", counts -> counts.getDeadLettered() == 2);
        assertThat(offsets()).containsExactly(0L);
        until("the reason", () -> describe().getGroup().getDeadLetterProblem().contains("maxBatchBytes"));

        cluster.await(cluster.request(change ->
                change.getAlterTopicBuilder().setName("dead").getSpecBuilder().setMaxBatchBytes(10_000)));
        until("all settled", () -> offsets().equals(List.of(3L)));
        assertThat(deadLetters()).hasSize(3);
        assertThat(tries(worker)).hasSize(3);
        assertThat(describe().getGroup().getDeadLetterProblem()).isEmpty();
    }

    @TwoTimings
    void aLetterThatDoesNotFitTheTopicsSchemaWaits(long seed) {
        startWithDeadLetters(seed, threeReplicas().setValueSubject("dead-value"));
        produce("t", 0, "no schema id", "tombstone!");

        always(a, burying(), SETTLE_ACTION_REJECT, 0);

        untilCounts("the tombstone's letter", counts -> counts.getDeadLettered() == 1);
        assertThat(counts().getDeadLettersWaiting()).isEqualTo(1);
        assertThat(describe().getGroup().getDeadLetterProblem()).contains("schema id");
    }

    @TwoTimings
    void aCompactedTopicTakesNoLettersAndARedriveOffersThoseThatWait(long seed) {
        startWithDeadLetters(seed, threeReplicas().addCleanup(Cleanup.CLEANUP_COMPACT));
        produce("t", 0, "k=one");
        SimulatedConsume worker = idle(a, burying());
        untilTried(worker, "k=one#1");
        settle(worker, settling(worker, "k=one", SETTLE_ACTION_REJECT));
        until("the reason", () -> describe().getGroup().getDeadLetterProblem().contains("compacted"));

        assertThat(redrive()).isEqualTo(1);

        untilTried(worker, "k=one#1", "k=one#1");
        assertThat(deadLetters()).isEmpty();
    }

    @TwoTimings
    void aRedriveOffersEachOfTheGroupsOwnLettersOnce(long seed) {
        startWithDeadLetters(seed, threeReplicas());
        produce("t", 0, "mended", "hopeless");
        SimulatedConsume other = always(b, burying().setGroup("other"), SETTLE_ACTION_REJECT, 0);
        untilTried(other, "mended#1", "hopeless#1");
        SimulatedConsume worker = idle(a, burying().setMaxUnackedRecords(2));
        untilTried(worker, "mended#1", "hopeless#1");
        settle(worker, settling(worker.deliveries().getFirst(), SETTLE_ACTION_REJECT));
        untilCounts("two letters", counts -> counts.getDeadLettered() == 2);

        assertThat(redrive()).isEqualTo(4);
        assertThat(redrive()).isZero();

        untilTried(worker, "mended#1", "hopeless#1", "mended#1", "hopeless#1");
        assertThat(worker.deliveries().getLast().getRedriven()).isTrue();
        assertThat(describe().getGroup().getLag()).isEqualTo(2);
        settle(worker, settling(worker, "mended", SETTLE_ACTION_ACCEPT));
        settle(worker, settling(worker, "hopeless", SETTLE_ACTION_REJECT).setReason("still"));
        untilCounts("a third letter", counts -> counts.getDeadLettered() == 3);
        assertThat(headersOf(deadLetters().getLast()))
                .containsEntry("millrace-topic", "t")
                .containsEntry("millrace-offset", "1")
                .containsEntry("millrace-reason", "still");
        assertThat(tries(worker)).hasSize(4);
        assertThat(tries(other)).hasSize(2);
        assertThat(describe().getGroup().getLag()).isZero();
    }

    @Timings
    void anOrderedMembersRejectionIsNeverOvertakenByItsAck(long seed) {
        startWithDeadLetters(seed, threeReplicas());
        produce("t", 0, "bad", "good");
        SimulatedConsume member = idle(bystander(0), member("t").setDeadLetterTopic("dead"));
        untilSent(member, "bad", "good");
        Settle.Builder reject = Settle.newBuilder()
                .setAction(SETTLE_ACTION_REJECT)
                .setTopic("t")
                .setEpoch(member.deliveries().getFirst().getEpoch())
                .addRanges(Ranges.of(0, 1));

        member.send(ConsumeRequest.newBuilder().setSettle(reject));
        member.ack("t", 0, 2);
        world.advance(world.delay(20));
        coordinator().kill();

        untilCounts("a dead letter", counts -> counts.getDeadLettered() == 1);
        assertThat(offsets()).containsExactly(2L);
        assertThat(deadLetters())
                .extracting(letter -> letter.getValue().toStringUtf8())
                .containsOnly("bad");
        assertRefused(ErrorReason.ERROR_REASON_WRONG_MODE, this::redrive);
        member.send(ConsumeRequest.newBuilder().setSettle(reject.setRanges(0, Ranges.of(2, 3))));
        untilEnded(member, ErrorReason.ERROR_REASON_INVALID_ACK);
    }

    @TwoTimings
    void aMemberGetsAtNoTopicThatItMayNotRead(long seed) {
        startWithDeadLetters(seed, threeReplicas());
        produce("t", 0, "rejected", "held");
        SimulatedConsume worker = idle(a, worker());
        untilTried(worker, "rejected#1", "held#1");
        settle(worker, settling(worker, "rejected", SETTLE_ACTION_REJECT));
        Delivery held = worker.deliveries().getLast();
        Join.Builder join = member().setTopicPattern("none")
                .setDeadLetterTopic("dead")
                .setPreviousMemberId(worker.assignment().getMemberId());
        join.getResumeBuilder().addLeasesBuilder().setLeaseId(held.getLeaseId()).addRanges(Ranges.of(0, 2));

        SimulatedConsume stranger = idle(b, join).limitedTo("dead");

        assertThat(settle(stranger, settling(worker, "held", SETTLE_ACTION_ACCEPT))
                        .getRefusedList())
                .hasSize(1);
        until("the reason", () -> describe().getGroup().getDeadLetterProblem().contains("without the right"));
        assertThat(counts().getInFlight()).isEqualTo(1);
        assertThat(deadLetters()).isEmpty();
    }

    @TwoTimings
    void aWorkerThatMayNotReadTheLettersGoesOnAfterARedrive(long seed) {
        startWithDeadLetters(seed, threeReplicas());
        produce("t", 0, "bad");
        SimulatedConsume worker = idle(a, burying()).limitedTo("t");
        untilTried(worker, "bad#1");
        settle(worker, settling(worker, "bad", SETTLE_ACTION_REJECT));
        untilCounts("a letter", counts -> counts.getDeadLettered() == 1);

        redrive();
        produce("t", 0, "next");

        untilTried(worker, "bad#1", "next#1");
        assertThat(describe().getGroup().getDeadLetterProblem()).contains("may not consume");
        SimulatedConsume other = idle(b, worker());
        until("the letter", () -> other.values().equals(List.of("bad")));
    }

    @TwoTimings
    void aRecordThatDiedBeforeAResetComesOnceWhateverIsRedriven(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        SimulatedConsume worker = idle(a, worker());
        untilTried(worker, "one#1");
        settle(worker, settling(worker, "one", SETTLE_ACTION_REJECT));
        apply(queue().setPaused(true));
        reset(ResetTarget.newBuilder().setPosition(LogPosition.LOG_POSITION_EARLIEST));

        assertThat(redrive()).isZero();
        apply(queue());

        untilTried(worker, "one#1", "one#1");
        assertThat(redrive()).isZero();
    }

    @TwoTimings
    void aQueueThatHasNoRoomLeftSaysSoAndGoesOnOnceItsLettersAreWritten(long seed) {
        start(seed, 1);
        produce("t", 0, IntStream.range(0, 600).mapToObj(Integer::toString).toArray(String[]::new));
        SimulatedConsume worker = idle(a, burying().setMaxUnackedRecords(1));
        worker.observe(_ -> {}, response -> {
            if (response.hasDelivery()) {
                Delivery delivery = response.getDelivery();
                boolean fails = delivery.getRecords(0).getOffset() % 2 == 0;
                Settle.Builder settle = settling(delivery, fails ? SETTLE_ACTION_REJECT : SETTLE_ACTION_ACCEPT);
                worker.send(ConsumeRequest.newBuilder().setSettle(settle.setReason("r".repeat(1_000))));
            }
        });
        world.advance(200);

        until("the reason", () -> describe().getGroup().getDeadLetterProblem().startsWith("no new record"));
        assertThat(counts().getDeadLettersWaiting()).isBetween(100L, 299L);
        cluster.createTopic("dead", threeReplicas().build());

        untilCounts("every letter", counts -> counts.getDeadLettered() == 300);
    }

    /** The simulated brokers have room for some hundred spans. */
    @TwoTimings
    void lettersThatWaitSideBySideTakeNoMoreRoomThanOne(long seed) {
        start(seed, 1);
        produce("t", 0, IntStream.range(0, 400).mapToObj(Integer::toString).toArray(String[]::new));

        always(a, worker().setMaxUnackedRecords(1), SETTLE_ACTION_REJECT, 0);

        untilCounts("all given up", counts -> counts.getDeadLettersWaiting() == 400);
    }

    private static Join.Builder burying() {
        return worker().setDeadLetterTopic("dead");
    }

    @Timings
    void aClaimWithoutASpecTakesAwayTheTopicThatAWorkerNamed(long seed) {
        startWithDeadLetters(seed, threeReplicas());
        produce("t", 0, "first");
        always(a, burying(), SETTLE_ACTION_REJECT, 0);
        untilCounts("a letter", counts -> counts.getDeadLettered() == 1);
        ClaimGroupRequest.Builder claim = ClaimGroupRequest.newBuilder().setGroup("g");
        claim.getOwnerBuilder().setNamespace("shop").setName("billing").setUid("uid");

        call(groups -> groups.claim(claim.build()));
        produce("t", 0, "second");
        untilCounts("one that waits", counts -> counts.getDeadLettersWaiting() == 1);
        world.advance(2_000);

        assertThat(counts().getDeadLettered()).isEqualTo(1);
    }

    private void startWithDeadLetters(long seed, TopicSpec.Builder spec) {
        start(seed, 1);
        cluster.createTopic("dead", spec.build());
        cluster.awaitMetadata();
    }
}
