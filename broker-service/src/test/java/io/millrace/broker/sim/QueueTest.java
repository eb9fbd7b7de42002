package io.millrace.broker.sim;

import static io.millrace.v1.SettleAction.SETTLE_ACTION_ACCEPT;
import static io.millrace.v1.SettleAction.SETTLE_ACTION_EXTEND;
import static io.millrace.v1.SettleAction.SETTLE_ACTION_REJECT;
import static io.millrace.v1.SettleAction.SETTLE_ACTION_RELEASE;
import static io.millrace.v1.SettleAction.SETTLE_ACTION_RETRY;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.broker.group.queue.Ranges;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.DeleteGroupRequest;
import io.millrace.v1.DeleteRecordsRequest;
import io.millrace.v1.Delivery;
import io.millrace.v1.Drain;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.GroupMode;
import io.millrace.v1.GroupSpec;
import io.millrace.v1.Join;
import io.millrace.v1.LogPosition;
import io.millrace.v1.OnOutOfRange;
import io.millrace.v1.QueueCounts;
import io.millrace.v1.ResetTarget;
import io.millrace.v1.Settled;
import io.millrace.v1.Transaction;
import java.util.List;
import java.util.stream.IntStream;

/** How a queue leases its records, and what its workers can do with them. */
class QueueTest extends QueueScenario {
    @TwoTimings
    void aSlowRecordHoldsOnlyTheCommittedOffsetBack(long seed) {
        start(seed, 1);
        produce("t", 0, "slow", "1", "2", "3");
        SimulatedConsume worker = idle(a, worker().setMaxUnackedRecords(2));
        untilTried(worker, "slow#1", "1#1");

        for (String value : List.of("1", "2", "3")) {
            until(value, () -> worker.values().contains(value));
            assertThat(settle(worker, settling(worker, value, SETTLE_ACTION_ACCEPT))
                            .getRefusedList())
                    .isEmpty();
        }

        assertThat(offsets()).containsExactly(0L);
        assertThat(describe().getGroup().getLag()).isEqualTo(1);
        assertThat(counts())
                .isEqualTo(QueueCounts.newBuilder().setBacklog(0).setInFlight(1).build());
        settle(worker, settling(worker, "slow", SETTLE_ACTION_ACCEPT));
        assertThat(offsets()).containsExactly(4L);
    }

    @TwoTimings
    void twentyWorkersShareOnePartitionEvenly(long seed) {
        start(seed, 1);
        List<SimulatedConsume> workers = IntStream.range(0, 20)
                .mapToObj(i -> always(cluster.broker(i % 3), worker(), SETTLE_ACTION_ACCEPT, 1_000))
                .toList();
        world.advance(2_000);

        produce("t", 0, IntStream.range(0, 40).mapToObj(Integer::toString).toArray(String[]::new));
        world.advance(2_000);

        assertThat(workers).allSatisfy(worker -> assertThat(worker.values()).hasSize(2));
        assertThat(offsets()).containsExactly(40L);
    }

    @TwoTimings
    void aFastWorkerIsLeasedAheadAndOneThatStopsKeepsOnlyItsWindow(long seed) {
        start(seed, 1);
        produce("t", 0, IntStream.range(0, 2_000).mapToObj(Integer::toString).toArray(String[]::new));
        SimulatedConsume worker = accepting(a, worker().setMaxUnackedRecords(16));
        untilCounts("more than the window", counts -> counts.getInFlight() > 16);

        worker.observe(_ -> {}, _ -> {});
        world.advance(2_000);

        assertThat(counts().getInFlight()).isEqualTo(16);
        assertThat(tries(worker)).hasSize(2_000 - (int) counts().getBacklog());
        SimulatedConsume other = accepting(b, worker().setMaxUnackedRecords(500));
        untilCounts("no backlog", counts -> counts.getBacklog() == 0);
        world.advance(500);
        assertThat(tries(worker, other)).hasSize(2_000).doesNotHaveDuplicates().allMatch(each -> each.endsWith("#1"));
    }

    @TwoTimings
    void aLeaseDoesNotRunOutWhileItsCoordinatorCannotCommit(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        SimulatedConsume worker = idle(coordinator(), worker().setLeaseMs(7_000).setSessionTimeoutMs(60_000));
        untilTried(worker, "one#1");
        List<BrokerHost> others = List.of(bystander(0), bystander(1));
        others.forEach(BrokerHost::kill);
        world.advance(6_000);
        world.after(4_000, () -> others.forEach(BrokerHost::startIfDown));

        assertThat(settle(worker, settling(worker, "one", SETTLE_ACTION_ACCEPT)).getRefusedList())
                .isEmpty();
    }

    @TwoTimings
    void aRetryWaitsForItsDelayAndAReleaseDoesNotCount(long seed) {
        start(seed, 1);
        produce("t", 0, "retried", "released");
        SimulatedConsume worker = idle(a, worker());
        untilTried(worker, "retried#1", "released#1");

        settle(worker, settling(worker, "retried", SETTLE_ACTION_RETRY).setDelayMs(5_000));
        settle(worker, settling(worker, "released", SETTLE_ACTION_RELEASE));
        world.advance(4_000);

        assertThat(tries(worker)).containsExactly("retried#1", "released#1", "released#1");
        untilTried(worker, "retried#1", "released#1", "released#1", "retried#2");
        assertThat(counts().getRedelivered()).isEqualTo(1);
    }

    @TwoTimings
    void aLeaseRunsOutUnlessItIsExtendedAndALateAcceptIsRefused(long seed) {
        start(seed, 1);
        produce("t", 0, "kept", "lost");
        SimulatedConsume first = idle(a, worker().setLeaseMs(2_000));
        untilTried(first, "kept#1", "lost#1");
        first.send(ConsumeRequest.newBuilder().setDrain(Drain.getDefaultInstance()));

        Settled extended =
                settle(first, settling(first, "kept", SETTLE_ACTION_EXTEND).setLeaseMs(60_000));
        SimulatedConsume second = idle(b, worker());
        untilTried(second, "lost#2");
        Settled late = settle(first, settling(first.deliveries().getFirst(), SETTLE_ACTION_ACCEPT));

        assertThat(extended.getLeaseMs()).isEqualTo(60_000);
        assertThat(late.getRefusedList()).containsExactly(Ranges.of(1, 2));
        assertThat(late.getError().getReason()).isEqualTo(ErrorReason.ERROR_REASON_LEASE_OVER);
        assertThat(tries(first)).hasSize(2);
    }

    @TwoTimings
    void aWorkerThatGoesFreesItsRecordsAtOnceAndLastTriesComeSingly(long seed) {
        start(seed, 1);
        produce("t", 0, "deadly", "harmless");
        SimulatedConsume first = idle(a, worker().setMaxDeliveries(2));
        untilTried(first, "deadly#1", "harmless#1");
        SimulatedConsume second = idle(b, worker());

        first.die();
        world.advance(1_000);
        assertThat(tries(second)).containsExactly("deadly#2");
        second.die();

        untilTried(accepting(c, worker()), "harmless#2");
        assertThat(counts().getDeadLettersWaiting()).isEqualTo(1);
    }

    @TwoTimings
    void aNewCoordinatorHonoursLeasesAndSettlements(long seed) {
        start(seed, 1);
        produce("t", 0, "held", "accepted");
        SimulatedConsume first = idle(bystander(0), worker());
        untilTried(first, "held#1", "accepted#1");
        SimulatedConsume second = idle(bystander(1), worker());
        settle(first, settling(first, "accepted", SETTLE_ACTION_ACCEPT));

        coordinator().kill();
        world.advance(20_000);

        assertThat(settle(first, settling(first, "held", SETTLE_ACTION_ACCEPT)).getRefusedList())
                .isEmpty();
        assertThat(tries(first, second)).hasSize(2);
        assertThat(offsets()).containsExactly(2L);
    }

    @TwoTimings
    void aWorkerThatResumesKeepsWhatItHasAndWhatNeverReachedItDoesNotCount(long seed) {
        start(seed, 1);
        produce("t", 0, "seen");
        BrokerHost host = coordinator();
        SimulatedConsume first = idle(host, worker());
        untilTried(first, "seen#1");
        first.abandon();
        produce("t", 0, "unseen");
        untilCounts("a second lease", counts -> counts.getInFlight() == 2);
        BrokerHost next = bystander(0);
        host.kill();
        world.advance(16_000);

        Join.Builder resuming = worker().setPreviousMemberId(first.assignment().getMemberId());
        resuming.getResumeBuilder()
                .addLeasesBuilder()
                .setLeaseId(first.deliveries().getFirst().getLeaseId())
                .addRanges(Ranges.of(0, 1));
        SimulatedConsume second = idle(next, resuming);

        assertThat(settle(second, settling(first, "seen", SETTLE_ACTION_ACCEPT)).getRefusedList())
                .isEmpty();
        untilTried(second, "unseen#1");
    }

    @TwoTimings
    void theWindowInBytesAndTheGroupsLimitHoldRecordsBack(long seed) {
        start(seed, 1);
        apply(queue().setMaxInFlight(3));
        produce("t", 0, "0".repeat(100), "1", "2", "3");

        untilTried(idle(a, worker().setMaxUnackedBytes(50)), "0".repeat(100) + "#1");
        untilTried(idle(b, worker()), "1#1", "2#1");

        assertThat(counts().getBacklog()).isEqualTo(1);
    }

    @TwoTimings
    void markersAndAbortedRecordsArePassedOver(long seed) {
        start(seed, 1);
        Transaction first = init();
        put(first, 0, IntStream.range(0, 300).mapToObj(i -> "aborted " + i).toArray(String[]::new));
        Transaction second = abort(first);
        put(second, 0, "committed");
        SimulatedConsume worker = accepting(b, worker().setMaxUnackedRecords(1).setPacked(true));
        world.advance(1_500);
        assertThat(offsets()).containsExactly(301L);

        commit(second);

        untilTried(worker, "committed#1");
        assertThat(worker.deliveries().getFirst().getBatches()).isNotEmpty();
        until("the offset past the marker", () -> offsets().equals(List.of(303L)));
    }

    @TwoTimings
    void deletedRecordsAreSkippedAndReportedOnce(long seed) {
        start(seed, 1);
        apply(queue());
        produce("t", 0, "0", "1", "2", "3", "4");
        reset(ResetTarget.newBuilder()
                .setPosition(LogPosition.LOG_POSITION_EARLIEST)
                .addTopics("t"));
        partition.deletionRequested(4);
        DeleteRecordsRequest deletion = DeleteRecordsRequest.newBuilder()
                .setTopic("t")
                .setBeforeOffset(4)
                .build();
        RunningBroker broker = a.running();
        cluster.await(broker.call(() -> broker.core.administration().deleteRecords(deletion)));

        untilEnded(
                idle(
                        a,
                        worker().setOnOutOfRange(OnOutOfRange.ON_OUT_OF_RANGE_FAIL)
                                .setMaxUnackedRecords(1)),
                ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE);
        SimulatedConsume worker = accepting(b, worker().setMaxUnackedRecords(1));

        untilTried(worker, "4#1");
        assertThat(worker.deliveries())
                .filteredOn(Delivery::hasSkip)
                .extracting(skip ->
                        skip.getSkip().getFromOffset() + "-" + skip.getSkip().getToOffset())
                .containsExactly("0-4");
    }

    @TwoTimings
    void aQueueGoesBackToWhereARewrittenLogDiffers(long seed) {
        startWithARewrittenLog(seed);

        untilTried(accepting(c, worker()), "new 1#1", "new 2#1", "new 3#1");
    }

    @TwoTimings
    void topicsThatGrowOrAreCreatedAgainAreReadFromTheirStart(long seed) {
        start(seed, 1);
        produce("t", 0, "before the group");
        apply(queue().setMaxInFlight(2));
        SimulatedConsume worker = idle(a, worker().setStartFrom(LogPosition.LOG_POSITION_LATEST));
        world.advance(1_000);
        cluster.await(cluster.request(change ->
                change.getAlterTopicBuilder().setName("t").getSpecBuilder().setPartitions(2)));
        produce("t", 1, "grown", "delayed");
        untilTried(worker, "grown#1", "delayed#1");
        settle(
                worker,
                settling(worker.deliveries().getFirst(), SETTLE_ACTION_RETRY).setDelayMs(600_000));

        cluster.await(cluster.request(change -> change.getDeleteTopicBuilder().setName("t")));
        cluster.createTopic("t", threeReplicas().build());
        produce("t", 0, "reborn");

        untilTried(worker, "grown#1", "delayed#1", "reborn#1");
    }

    @TwoTimings
    void aPauseStopsLeasesAndAResetEndsThem(long seed) {
        start(seed, 1);
        produce("t", 0, "accepted", "held");
        SimulatedConsume worker = idle(a, worker());
        untilTried(worker, "accepted#1", "held#1");
        apply(queue().setPaused(true));
        produce("t", 0, "later");
        assertThat(settle(worker, settling(worker, "accepted", SETTLE_ACTION_ACCEPT))
                        .getRefusedList())
                .isEmpty();

        reset(ResetTarget.newBuilder().setPosition(LogPosition.LOG_POSITION_EARLIEST));
        world.advance(2_000);

        assertThat(settle(worker, settling(worker, "held", SETTLE_ACTION_ACCEPT))
                        .getRefusedList())
                .hasSize(1);
        assertThat(tries(worker)).hasSize(2);
        apply(queue());
        untilTried(worker, "accepted#1", "held#1", "accepted#1", "held#1", "later#1");
    }

    @TwoTimings
    void aQueueKeepsItsModeUntilItIsEmptyAndToldOtherwise(long seed) {
        start(seed, 1);
        produce("t", 0, "one");
        SimulatedConsume acknowledging = working(a, worker());
        untilEnded(acknowledging, ErrorReason.ERROR_REASON_WRONG_MODE);
        untilEnded(idle(a, member("t").setMode(GroupMode.GROUP_MODE_ORDERED)), ErrorReason.ERROR_REASON_WRONG_MODE);
        untilEnded(idle(a, member("t").setDirect(true)), ErrorReason.ERROR_REASON_WRONG_MODE);
        CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder().setGroup("g");
        commit.addOffsetsBuilder().setTopic("t").setOffset(1);
        assertRefused(ErrorReason.ERROR_REASON_WRONG_MODE, () -> call(groups -> groups.commit(commit.build())));
        SimulatedConsume worker = idle(b, member("t"));
        untilTried(worker, "one#1");
        GroupSpec.Builder ordered = GroupSpec.newBuilder().setMode(GroupMode.GROUP_MODE_ORDERED);
        assertRefused(ErrorReason.ERROR_REASON_GROUP_NOT_EMPTY, () -> apply(ordered));

        worker.closeSending();
        until("the worker's end", worker::hasEnded);
        apply(ordered);

        untilEnded(idle(a, worker()), ErrorReason.ERROR_REASON_WRONG_MODE);
        untilSent(working(c, member("t")), "one");
        assertThat(describe().getGroup().getLag()).isZero();
    }

    @TwoTimings
    void aGroupBecomesNoQueueWhileATransactionMayMoveItsOffsets(long seed) {
        start(seed, 1);
        produce("t", 0, "done", "next");
        Transaction open = init();
        addOffset(open, null, 1);

        assertRefused(ErrorReason.ERROR_REASON_GROUP_NOT_EMPTY, () -> apply(queue()));
        untilEnded(idle(a, worker()), ErrorReason.ERROR_REASON_GROUP_NOT_EMPTY);
        commit(open);
        until("the transaction's offset", () -> offsets().equals(List.of(1L)));

        untilTried(idle(a, worker()), "next#1");
    }

    @TwoTimings
    void aDeletedQueueLeavesNothingBehind(long seed) {
        start(seed, 1);
        produce("t", 0, "delayed", "dead");
        SimulatedConsume worker = idle(a, worker());
        untilTried(worker, "delayed#1", "dead#1");
        settle(worker, settling(worker, "delayed", SETTLE_ACTION_RETRY).setDelayMs(600_000));
        settle(worker, settling(worker, "dead", SETTLE_ACTION_REJECT));
        assertThat(redrive()).isEqualTo(1);
        worker.closeSending();
        until("the worker's end", worker::hasEnded);

        call(groups ->
                groups.delete(DeleteGroupRequest.newBuilder().setGroup("g").build()));

        assertRefused(ErrorReason.ERROR_REASON_GROUP_NOT_FOUND, this::describe);
    }
}
