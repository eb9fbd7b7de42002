package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.broker.log.LogFile;
import io.millrace.broker.log.LogStart;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.Cleanup;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** What replicas that compact on their own make of each other. */
class CompactedTopicTest extends ClusterScenario {
    private static TopicSpec.Builder compacted() {
        TopicSpec.Builder spec = threeReplicas().addCleanup(Cleanup.CLEANUP_COMPACT);
        spec.getCompactionBuilder().setMaxLagMs(1_000).setTombstoneRetentionMs(1_000);
        return spec;
    }

    private void lead(BrokerHost broker) {
        broker.startIfDown();
        until(broker + " in sync", () -> partition.record().getIsrList().contains(broker.id));
        elect(election -> election.setBrokerId(broker.id));
        untilSettledLeaderIs(broker);
        cluster.awaitMetadata();
    }

    private void awaitCompacted() {
        converge();
        Convergence.awaitCompacted(cluster, List.of(partition));
    }

    @Timings
    void aKeyThatWasDeletedWhileAReplicaWasStoppedStaysDeletedWhenThatLeads(long seed) {
        start(seed, compacted());
        write("gone=1", "kept=1");
        b.kill();
        untilIsrIs(a, c);
        write("gone!1", "kept=2");
        world.advance(60_000);
        assertThat(read(a)).containsExactly("gone!1", "kept=2");

        lead(b);

        assertThat(read(b)).containsSubsequence("gone!1", "kept=2");
        awaitCompacted();
        assertHealsTo("kept=2");
    }

    @Timings
    void aLogFromBeforeTheHorizonIsCopiedAnew(long seed) throws IOException {
        start(seed, compacted());
        write("gone=1", "kept=1");
        converge();
        Path segment = b.segmentsOf(partition).getFirst();
        byte[] old = b.disk().contentOf(segment);
        write("gone!1", "other=1");
        awaitCompacted();

        // As if its directory had been restored from a backup.
        b.losePower();
        for (String name : b.disk().list(b.directoryOf(partition))) {
            Path file = b.directoryOf(partition).resolve(name);
            if (!file.equals(segment) && LogStart.among(List.of(name)).isEmpty()) {
                b.disk().delete(file);
            }
        }
        b.disk().tamper(segment, _ -> old);
        untilIsrIs(a, c);
        lead(b);

        assertThat(read(b)).containsExactly("kept=1", "other=1");
    }

    @Timings
    void aNewCopyKnowsTheRetryOfABatchThatWasCompactedAway(long seed) {
        start(seed, compacted());
        assertThat(cluster.await(sendNumbered(a))).isInstanceOf(WriteOutcome.Written.class);
        write("k=later");
        awaitCompacted();
        b.wipe();
        untilIsrIs(a, c);

        lead(b);

        assertThat(cluster.await(sendNumbered(b)))
                .isInstanceOfSatisfying(
                        WriteOutcome.Written.class,
                        again -> assertThat(again.position().baseOffset()).isZero());
        assertHealsTo("k=later");
    }

    @Timings
    void replicasThatHaveCompactedDifferentlyAndAreDamagedInDifferentPlacesMendEachOther(long seed) throws IOException {
        start(seed, compacted());
        String[] values = IntStream.range(0, 60)
                .mapToObj(i -> "k" + i + "=" + "v".repeat(100))
                .toArray(String[]::new);
        write(values);
        awaitCompacted();
        c.kill();
        untilIsrIs(a, b);
        write("k0=again", "k1=again");
        world.advance(10_000);
        Map<BrokerHost, Integer> percents = Map.of(a, 10, b, 45, c, 80);
        for (BrokerHost broker : List.of(a, b, c)) {
            Path segment = broker.segmentsOf(partition).getFirst();
            int size = broker.disk().contentOf(segment).length;
            broker.disk().flipBit(segment, size * percents.get(broker) / 100 + world.random.nextInt(200), 3);
        }
        b.kill();
        c.startIfDown();

        assertThat(read(a)).contains("k0=again", "k1=again", values[2], values[59]);
        b.startIfDown();
        awaitCompacted();
        assertThat(read(a)).hasSize(60);
    }

    @Timings
    void valuesThatOnlyLostRecordsReplacedComeBackAfterAnElectionThatAcceptsTheLoss(long seed) {
        start(seed, compacted().setMinInSyncReplicas(1).setUncleanLeaderElection(true));
        write("k=1", "other=1");
        converge();
        b.kill();
        c.kill();
        untilIsrIs(a);
        write("k=lost");
        world.advance(10_000);
        assertThat(read(a)).containsExactly("other=1", "k=lost");
        a.kill();
        partition.acceptLossFrom(2);

        b.startIfDown();
        until("the replica without the last record to lead", () -> b.leads(partition));
        c.startIfDown();
        lead(a);

        assertHealsTo("k=1", "other=1");
    }

    @Timings
    void aBrokerStopsWhileASwapWaitsBehindFlushesThatFail(long seed) {
        start(seed, compacted());
        write("other=1", "k=1", "k=2");
        a.disk().failToOpen(file -> file.getFileName().toString().contains(".checkpoint"));
        partition.deletionRequested(1);
        var _ = replicaOn(a).deleteBefore(1);
        until(
                "a swap",
                () -> !LogFile.SWAP
                        .offsetsAmong(a.disk().list(a.directoryOf(partition)))
                        .isEmpty());

        a.stop(() -> {});

        until("the stop", () -> !a.isUp());
        a.disk().failToOpen(_ -> false);
        a.startIfDown();
        awaitCompacted();
    }

    private CompletableFuture<WriteOutcome> sendNumbered(BrokerHost broker) {
        CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
        broker.running().append(partition, Values.batchOf(List.of("k=once")).build(7, (short) 0, 0), outcome::complete);
        return outcome;
    }
}
