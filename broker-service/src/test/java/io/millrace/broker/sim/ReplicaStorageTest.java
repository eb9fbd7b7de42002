package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.base.WholeFiles;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.LogFile;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.Durability;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;

/** What a cluster makes of damaged files and full disks. */
class ReplicaStorageTest extends ClusterScenario {
    private static final String[] VALUES =
            IntStream.range(0, 40).mapToObj(i -> (i + " ").repeat(200)).toArray(String[]::new);

    private void stopCleanly(BrokerHost broker) {
        broker.stop(() -> {});
        until("a clean stop", () -> !broker.isUp());
    }

    private void makeLeader(BrokerHost broker) {
        broker.startIfDown();
        untilIsrIs(a, b, c);
        elect(election -> election.setBrokerId(broker.id));
        untilSettledLeaderIs(broker);
    }

    private byte[] flipABitOn(BrokerHost broker, int percentIn) throws IOException {
        Path segment = broker.segmentsOf(partition).getFirst();
        byte[] sound = broker.disk().contentOf(segment);
        broker.disk().flipBit(segment, sound.length * percentIn / 100 + world.random.nextInt(500), 3);
        return sound;
    }

    @Timings
    void aReplicaWithAGarbledOrMissingIndexLeadsAndServes(long seed) throws IOException {
        start(seed, threeReplicas());
        write(VALUES);
        stopCleanly(b);
        Path index = LogFile.INDEX.in(b.directoryOf(partition), 0);
        if (seed % 2 == 0) {
            b.disk().delete(index);
        } else {
            b.disk().tamper(index, bytes -> new byte[bytes.length]);
        }

        makeLeader(b);

        assertThat(read(b)).containsExactly(VALUES);
        assertHealsTo(VALUES);
    }

    @Timings
    void aFlippedBitIsRepairedFromPeersAndNeverServed(long seed) throws IOException {
        start(seed, threeReplicas());
        write(VALUES);
        stopCleanly(b);
        byte[] sound = flipABitOn(b, 50);

        makeLeader(b);

        assertThat(read(b)).containsExactly(VALUES);
        assertHealsTo(VALUES);
        assertThat(b.disk().contentOf(b.segmentsOf(partition).getFirst())).isEqualTo(sound);
    }

    @Timings
    void replicasDamagedInDifferentPlacesMendEachOther(long seed) throws IOException {
        start(seed, threeReplicas());
        write(VALUES);
        flipABitOn(a, 10);
        flipABitOn(b, 45);
        flipABitOn(c, 80);

        assertThat(read(a)).containsExactly(VALUES);
        assertHealsTo(VALUES);
    }

    @Timings
    void damageAmongDeletedRecordsThatNoPeerKeptStopsNoCopy(long seed) throws IOException {
        start(seed, threeReplicas());
        write(VALUES);
        // Near the damage in some runs, and an index entry away from it in the others.
        int start = seed % 2 == 0 ? 3 : 35;
        partition.deletionRequested(start);
        cluster.await(replicaOn(a).deleteBefore(start));
        c.wipe();
        stopCleanly(b);
        // Its first segment begins later, as if it had rolled at another offset.
        Path whole = b.segmentsOf(partition).getFirst();
        byte[] bytes = b.disk().contentOf(whole);
        int dropped = RecordBatch.at(bytes, 0).sizeInBytes();
        b.disk().delete(whole);
        WholeFiles.replace(
                b.disk(),
                LogFile.SEGMENT.in(b.directoryOf(partition), 1),
                ByteBuffer.wrap(bytes, dropped, bytes.length - dropped));
        for (long offset : LogFile.CHECKPOINT.offsetsAmong(b.disk().list(b.directoryOf(partition)))) {
            b.disk().delete(LogFile.CHECKPOINT.in(b.directoryOf(partition), offset));
        }
        a.disk().flipBit(a.segmentsOf(partition).getFirst(), 100, 1);

        assertHealsTo(Arrays.copyOfRange(VALUES, start, VALUES.length));
    }

    @Timings
    void aLeaderThatMissedADeletionDropsDamageThatItsPeersNoLongerHold(long seed) throws IOException {
        TopicSpec.Builder spec = threeReplicas().setDurability(Durability.DURABILITY_FSYNC);
        spec.getSegmentBuilder().setBytes(2_000);
        start(seed, spec);
        write(VALUES);
        c.wipe();
        untilIsrIs(a, b);
        b.kill();
        untilIsrIs(a);
        partition.deletionRequested(30);
        cluster.await(replicaOn(a).deleteBefore(30));
        a.kill();
        b.disk().flipBit(b.segmentsOf(partition).getFirst(), 100, 1);
        b.startIfDown();
        until("the replica that missed the deletion to lead", () -> b.leads(partition));

        assertHealsTo(Arrays.copyOfRange(VALUES, 30, VALUES.length));
    }

    @Timings
    void aMissingFirstSegmentIsRepairedWhenTheLogStartsInsideABatch(long seed) throws IOException {
        start(seed, threeReplicas());
        a.running().append(partition, Values.batchOf(List.of("x", "y", "z")).build(), _ -> {});
        world.advance(1_000);
        partition.deletionRequested(1);
        cluster.await(replicaOn(a).deleteBefore(1));
        stopCleanly(b);
        b.disk().delete(b.segmentsOf(partition).getFirst());
        b.startIfDown();

        converge();
        assertThat(b.segmentsOf(partition)).isNotEmpty();
    }

    @Timings
    void aRepairWaitsForRoomAndTakesNoneMeanwhile(long seed) throws IOException {
        start(seed, threeReplicas());
        write(VALUES);
        byte[] sound = flipABitOn(b, 50);
        b.disk().leaveFree(RunningBroker.RESERVE_BYTES + sound.length / 2);
        for (int offset = 0; offset < VALUES.length; offset++) {
            replicaOn(b).log().read(offset, VALUES.length, 1);
        }
        world.advance(20_000);

        assertThat(replicaOn(b).log().firstDamage()).isPresent();
        assertThat(b.disk().list(b.directoryOf(partition))).noneMatch(name -> name.startsWith("repair"));
        b.disk().addAmpleSpace();
        assertHealsTo(VALUES);
    }

    @Timings
    void aCleanStopOnAFullDiskDoesNotTurnDamageIntoATornTail(long seed) throws IOException {
        start(seed, threeReplicas());
        write(VALUES);
        b.disk().leaveFree(200);
        stopCleanly(b);
        flipABitOn(b, 50);
        cut(a, b.id);
        b.startIfDown();
        until("the log to open", () -> b.replica(partition).isPresent());

        assertThat(replicaOn(b).log().endOffset()).isEqualTo(VALUES.length);
    }

    @Timings
    void aCommandOverrulesALeaderWhoseDamageKeepsEveryFollowerOut(long seed) throws IOException {
        start(seed, threeReplicas());
        write("one");
        b.kill();
        c.kill();
        var _ = append(a, "never acknowledged");
        world.advance(40_000);
        a.kill();
        Path segment = a.segmentsOf(partition).getFirst();
        a.disk().flipBit(segment, a.disk().contentOf(segment).length - 3, 2);
        world.advance(5_000);
        cluster.start();
        world.advance(30_000);
        assertThat(partition.record().getIsrList()).containsExactly(a.id);

        elect(election -> election.setBrokerId(b.id).setAcceptLoss(true));

        assertHealsTo("one");
    }

    @Timings
    void aNewCopyRecognisesTheRetryOfABatchThatWasDeletedBeforeIt(long seed) {
        start(seed, threeReplicas());
        Function<BrokerHost, WriteOutcome> sendTo = broker -> {
            CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
            broker.running()
                    .append(partition, Values.batchOf(List.of("once")).build(7, (short) 0, 0), outcome::complete);
            return cluster.await(outcome);
        };
        assertThat(sendTo.apply(a)).isInstanceOf(WriteOutcome.Written.class);
        partition.deletionRequested(1);
        cluster.await(replicaOn(a).deleteBefore(1));
        b.wipe();
        untilIsrIs(a, c);
        makeLeader(b);

        assertThat(sendTo.apply(b))
                .isInstanceOfSatisfying(
                        WriteOutcome.Written.class,
                        written -> assertThat(written.position().duplicate()).isTrue());
    }

    @Timings
    void aLeaderGivesWayWhenOnlyItHeldADamagedRecord(long seed) throws IOException {
        start(seed, threeReplicas());
        write("one");
        cut(a, b.id);
        cut(a, c.id);
        var _ = append(a, "never acknowledged");
        world.advance(100);
        Path segment = a.segmentsOf(partition).getFirst();
        a.disk().flipBit(segment, a.disk().contentOf(segment).length - 3, 2);
        network.breakStreams(stream -> stream.touches(b.id) || stream.touches(c.id));
        stopCleanly(b);
        stopCleanly(c);

        assertHealsTo("one");
    }

    @Timings
    void aDamagedLeaderHandsOverBeforeItRepairsItself(long seed) throws IOException {
        start(seed, threeReplicas());
        write(VALUES);
        List<Integer> leaders = new ArrayList<>();
        cluster.history.onCommit(_ -> leaders.add(partition.record().getLeader()));
        byte[] sound = flipABitOn(a, 50);

        assertThat(read(b)).containsExactly(VALUES);
        assertHealsTo(VALUES);

        assertThat(leaders).doesNotContain(-1).first().isNotEqualTo(a.id);
        assertThat(a.disk().contentOf(a.segmentsOf(partition).getFirst())).isEqualTo(sound);
    }

    @Timings
    void aLoneLeaderWhoseDiskFailsGivesWayToAnEligibleReplica(long seed) {
        start(seed, threeReplicas().setDurability(Durability.DURABILITY_FSYNC));
        write("kept");
        c.kill();
        untilIsrIs(a, b);
        cut(a, b.id);
        a.disk().failNextSync(file -> file.toString().endsWith(".log"));
        var _ = append(a, "never synced");
        untilLeaderIsNot(a);

        assertThat(leader()).isSameAs(b);
        a.kill();
        c.startIfDown();
        untilIsrIs(b, c);
        write("new");
        assertHealsTo("kept", "new");
    }

    @Timings
    void aNewCopyIsSyncedBeforeItJoins(long seed) throws IOException {
        start(seed, threeReplicas());
        write(VALUES);
        b.wipe();
        untilIsrIs(a, c);
        b.startIfDown();
        untilIsrIs(a, b, c);

        Path segment = b.segmentsOf(partition).getFirst();
        assertThat(b.disk().syncedSize(segment)).isPositive().isEqualTo(b.disk().contentOf(segment).length);
    }

    @Timings
    void aFollowerWithAFullDiskLeavesTheIsrAndReturnsUnaided(long seed) {
        start(seed, threeReplicas());
        write("before");
        b.disk().leaveFree(0);
        world.advance(1_000);

        write("during");
        assertThat(partition.record().getIsrList()).doesNotContain(b.id);
        b.disk().addAmpleSpace();

        assertHealsTo("before", "during");
    }

    @Timings
    void withEveryDiskFullReadsAndDeletionGoOnAndWritesResume(long seed) {
        TopicSpec.Builder spec = threeReplicas();
        spec.getSegmentBuilder().setBytes(2_000);
        start(seed, spec);
        write(VALUES);
        cluster.brokers.forEach(broker -> broker.disk().leaveFree(RunningBroker.RESERVE_BYTES / 2));
        world.advance(1_000);

        assertNotWritten(send(b, "refused"), ErrorReason.ERROR_REASON_DISK_FULL);
        assertThat(read(c)).containsExactly(VALUES);
        partition.deletionRequested(VALUES.length);
        assertThat(cluster.await(replicaOn(a).deleteBefore(VALUES.length))).isEqualTo(VALUES.length);
        world.advance(3_000);
        write("after");

        assertHealsTo("after");
    }
}
