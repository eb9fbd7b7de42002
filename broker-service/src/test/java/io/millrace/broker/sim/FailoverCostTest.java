package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.broker.replication.WriteOutcome;
import io.millrace.internal.v1.LeaderMessage;
import io.millrace.internal.v1.ReplicateRequest;
import io.millrace.v1.Acks;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/** Work that a lost broker must not cause for each of its partitions, as there may be thousands. */
class FailoverCostTest extends ClusterScenario {
    private List<PartitionHistory> createManyLedByA() {
        List<PartitionHistory> all =
                cluster.createTopic("many", threeReplicas().setPartitions(18).build());
        converge();
        return all.stream().filter(one -> one.record().getLeader() == a.id).toList();
    }

    private List<CompletableFuture<WriteOutcome>> sendThroughB(List<PartitionHistory> partitions) {
        return partitions.stream()
                .map(one -> {
                    CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
                    b.running().write(one, Values.batchOf(List.of("one")).build(), Acks.ACKS_ALL, outcome::complete);
                    return outcome;
                })
                .toList();
    }

    private void assertWritten(List<CompletableFuture<WriteOutcome>> writes) {
        writes.forEach(write -> assertThat(cluster.await(write)).isInstanceOf(WriteOutcome.Written.class));
    }

    @TwoTimings
    void onePartitionTriesADeadLeaderForAll(long seed) {
        start(seed, threeReplicas());
        List<PartitionHistory> led = createManyLedByA();
        cut(a, controllerHost());
        a.kill();

        List<CompletableFuture<WriteOutcome>> writes = sendThroughB(led);
        world.advance(2_000);

        // The first attempt of each, and then one for each dial, at most every 100 ms.
        assertThat(b.running().core.forwarded().sum()).isBetween(2L, led.size() + 20L);
        assertWritten(writes);
    }

    @TwoTimings
    void thoseThatWaitedGoOnOnceTheLeaderAnswers(long seed) {
        start(seed, threeReplicas());
        List<PartitionHistory> led = createManyLedByA();
        cut(a, b.id);
        CompletableFuture<WriteOutcome> first = send(b, "first");
        world.advance(6_500);
        List<CompletableFuture<WriteOutcome>> writes = sendThroughB(led);
        world.advance(600);
        assertThat(b.running().core.forwarded().sum()).isEqualTo(2);

        network.mendAll();
        world.advance(200);

        assertThat(led).allMatch(one -> a.replica(one).orElseThrow().log().endOffset() == 1);
        assertWritten(writes);
        assertWritten(List.of(first));
    }

    @TwoTimings
    void aWriteThatComesBeforeTheFollowersSessionIsNotReadBack(long seed) {
        start(seed, threeReplicas());
        write("before");
        cut(b, c.id);
        a.kill();
        untilLeaderIsNot(a);
        CompletableFuture<WriteOutcome> early = append(leader(), "early");
        world.advance(100);
        assertThat(early).isNotDone();

        // Only workers read the log.
        leader().running().process.slowDown(100_000_000, 0);
        network.mendAll();
        world.advance(500);

        assertThat(early.getNow(null)).isInstanceOf(WriteOutcome.Written.class);
    }

    @TwoTimings
    void aBrokerThatClosesItsLogsIsNotInvitedAgainAndAgain(long seed) {
        start(seed, threeReplicas());
        write("before");
        AtomicLong invitations = new AtomicLong();
        b.running().process.slowDown(3_000, 0);
        network.tap((_, to, message) -> {
            if (to == b.id && message instanceof ReplicateRequest request) {
                invitations.addAndGet(request.getItemsList().stream()
                        .filter(LeaderMessage::hasInvitation)
                        .count());
            }
        });

        b.stop(() -> {});
        until("its end", () -> !b.isUp());

        // One, if the leader had yet to hear that it has left.
        assertThat(invitations.get()).isLessThanOrEqualTo(1);
        assertHealsTo("before");
    }
}
