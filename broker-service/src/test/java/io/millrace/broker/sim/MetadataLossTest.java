package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.millrace.api.MillraceException;
import io.millrace.base.WholeFiles;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.v1.Durability;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.RecoverClusterRequest;
import io.millrace.v1.RecoverClusterResponse;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a cluster makes of a store that has lost its metadata, or has gone back to a backup. */
class MetadataLossTest extends ClusterScenario {
    private static final Path HEAD = Controllers.DIRECTORY.resolve("head");
    private static final byte[] NOTHING = new byte[0];

    private byte[] backUp() throws IOException {
        return cluster.controllers.disk.contentOf(HEAD);
    }

    private void restore(byte[] backup) throws IOException {
        cluster.controllers.kill();
        cluster.controllers.disk.delete(HEAD);
        if (backup.length > 0) {
            WholeFiles.replace(cluster.controllers.disk, HEAD, ByteBuffer.wrap(backup));
        }
        cluster.history.ignoreMetadata(true);
        cluster.controllers.startIfDown();
    }

    private void killBrokersOnceTheyHaveStoredTheMetadata() {
        world.advance(3_000);
        cluster.brokers.forEach(BrokerHost::kill);
    }

    private RecoverClusterResponse recover(BrokerHost through, RecoverClusterRequest.Builder request) {
        return cluster.await(through.running().core.administration().recover(request.build()));
    }

    private RecoverClusterResponse recover(BrokerHost through, Integer... without) {
        return recoverAndWatch(through, RecoverClusterRequest.newBuilder().addAllWithoutBrokers(List.of(without)));
    }

    private RecoverClusterResponse recoverAndWatch(BrokerHost through, RecoverClusterRequest.Builder request) {
        world.advance(5_000);
        RecoverClusterResponse recovery = recover(through, request);
        cluster.awaitMetadata();
        world.advance(100);
        cluster.history.ignoreMetadata(false);
        cluster.history.committed(cluster.image());
        return recovery;
    }

    private MillraceException refusedRecovery(BrokerHost through, Integer... without) {
        return catchThrowableOfType(MillraceException.class, () -> recover(through, without));
    }

    @Timings
    void brokersWaitAndDeleteNothingUntilTheMetadataIsBack(long seed) throws IOException {
        start(seed, threeReplicas());
        write("kept");
        byte[] beforeSecondTopic = backUp();
        PartitionHistory second =
                cluster.createTopic("second", threeReplicas().build()).getFirst();
        converge();
        killBrokersOnceTheyHaveStoredTheMetadata();
        byte[] complete = backUp();

        restore(seed % 2 == 0 ? beforeSecondTopic : NOTHING);
        cluster.brokers.forEach(BrokerHost::startIfDown);
        world.time.jumpWallClock(10 * TopicImage.TRASH_MS);
        world.advance(10_000);

        assertThat(cluster.controllers.controller().lostMetadata().orElseThrow())
                .hasMessageContaining("nothing was deleted")
                .hasMessageContaining("millrace cluster recover");
        assertThat(cluster.brokers)
                .allMatch(broker -> broker.disk().exists(broker.directoryOf(second)))
                .noneMatch(broker -> broker.running().replicas.state().isServing());
        restore(complete);
        cluster.history.ignoreMetadata(false);
        assertHealsTo("kept");
    }

    @Timings
    void keptVolumesAreAdoptedWithTheirTopicsAndRecords(long seed) throws IOException {
        start(seed, threeReplicas());
        write("one");
        c.kill();
        untilIsrIs(a, b);
        write("two");
        killBrokersOnceTheyHaveStoredTheMetadata();
        ClusterImage before = cluster.image();

        restore(NOTHING);
        cluster.brokers.forEach(BrokerHost::startIfDown);
        RecoverClusterResponse recovery = recover(c);

        assertThat(recovery.getClusterId()).isEqualTo(before.clusterId());
        assertThat(recovery.getSourceVersion()).isEqualTo(before.version());
        assertThat(recovery.getBrokersList()).containsExactly(0, 1, 2);
        assertThat(recovery.getWarningsList()).isEmpty();
        assertThat(cluster.image().nextProducerId()).isGreaterThan(before.nextProducerId());
        converge();
        write("three");
        assertHealsTo("one", "two", "three");
    }

    @Timings
    void runningBrokersServeThroughARestoreAndFollowTheRecoveredController(long seed) throws IOException {
        start(seed, threeReplicas());
        byte[] backup = backUp();
        for (int i = 0; i < 3; i++) {
            cluster.controllers.kill();
            cluster.controllers.startIfDown();
            world.advance(2_000);
        }
        a.kill();
        untilLeaderIsNot(a);
        a.startIfDown();
        converge();
        world.advance(20_000);
        write("before");
        BrokerHost leader = leader();
        long epoch = cluster.controllers.controller().epoch();

        restore(backup);
        world.advance(10_000);
        assertThat(cluster.await(append(leader, "halted"))).isInstanceOf(WriteOutcome.Written.class);
        recover(a);

        assertThat(cluster.controllers.controller().epoch()).isGreaterThan(epoch);
        converge();
        write("after");
        // The next controller's epoch comes from the same store, which is still behind.
        cluster.controllers.kill();
        cluster.controllers.startIfDown();
        leader().kill();
        assertHealsTo("before", "halted", "after");
        assertThat(cluster.controllers.controller().lostMetadata()).isEmpty();
    }

    /** Lets the first leader miss a write, and then lead alone under a backup. Returns the latest metadata. */
    private byte[] misleadTheFirstLeader(long seed) throws IOException {
        start(seed, threeReplicas().setDurability(Durability.DURABILITY_FSYNC));
        write("one");
        world.advance(10_000);
        byte[] backup = backUp();
        a.kill();
        untilLeaderIsNot(a);
        write("two");
        cluster.createTopic("second", TopicSpec.newBuilder().setReplicas(2).build());
        killBrokersOnceTheyHaveStoredTheMetadata();
        byte[] latest = backUp();

        restore(backup);
        a.startIfDown();
        until("the old ISR to elect the replica that is behind", () -> a.leads(partition));
        // In the same epoch and at the same offset as the write that it missed.
        a.running().append(partition, Values.batchOf(List.of("fork")).build(), _ -> {});
        world.advance(3_000);
        b.startIfDown();
        c.startIfDown();
        return latest;
    }

    @Timings
    void aForkIsRefusedUntilItsTrueSideIsNamedAndTheOtherIsSetAside(long seed) throws IOException {
        byte[] latest = misleadTheFirstLeader(seed);
        if (seed % 2 == 0) {
            world.advance(3_000);
            restore(latest);
        }
        List<String> exits = new ArrayList<>();
        a.onFatal(cause -> exits.add(cause.getMessage()));

        assertThat(refusedRecovery(b)).hasMessageContaining("have forked").hasMessageContaining("--from");
        RecoverClusterResponse recovery =
                recoverAndWatch(b, RecoverClusterRequest.newBuilder().setFromBroker(c.id));

        assertThat(recovery.getWarningsList()).singleElement().asString().contains("brokers (" + a.id + ")");
        assertThat(exits).singleElement().asString().contains("start the broker again");
        assertThat(cluster.image().liveIds()).containsKey("second");
        assertHealsTo("one", "two");
        assertThat(a.disk().list(a.directoryOf(partition).getParent())).anyMatch(name -> name.startsWith("0.aside-"));
    }

    @Timings
    void aSecondRecoveryRemembersWhoFollowedAFork(long seed) throws IOException {
        misleadTheFirstLeader(seed);
        a.onFatal(_ -> {});
        recoverAndWatch(b, RecoverClusterRequest.newBuilder().setFromBroker(c.id));
        killBrokersOnceTheyHaveStoredTheMetadata();

        restore(NOTHING);
        cluster.brokers.forEach(BrokerHost::startIfDown);
        recover(b);

        assertHealsTo("one", "two");
    }

    @Timings
    void aClusterThatAnEmptyVolumeFoundedGivesWayToTheKeptOnes(long seed) throws IOException {
        start(seed, threeReplicas());
        write("kept");
        killBrokersOnceTheyHaveStoredTheMetadata();
        restore(NOTHING);
        a.wipe();
        a.startIfDown();
        until("a new cluster", () -> !cluster.image().clusterId().isEmpty());
        List<String> exits = new ArrayList<>();
        a.onFatal(cause -> exits.add(cause.getMessage()));
        world.advance(1_000);
        b.startIfDown();
        c.startIfDown();

        assertThat(refusedRecovery(b).metadata()).containsEntry("missing_brokers", Integer.toString(a.id));
        recover(b, a.id);

        assertThat(exits).singleElement().asString().contains("belongs to cluster");
        a.wipe();
        assertHealsTo("kept");
    }

    @Timings
    void aMissingBrokerIsWaitedForUnlessItIsGivenUp(long seed) throws IOException {
        start(seed, threeReplicas());
        write("one");
        killBrokersOnceTheyHaveStoredTheMetadata();
        restore(NOTHING);
        b.startIfDown();
        c.startIfDown();

        assertThat(refusedRecovery(b).metadata()).containsEntry("missing_brokers", Integer.toString(a.id));
        assertThat(refusedRecovery(b, a.id, c.id)).hasMessageContaining("which is running");
        assertThat(refusedRecovery(b, a.id, 77)).hasMessageContaining("which is not known");
        RecoverClusterResponse planned = recover(
                b, RecoverClusterRequest.newBuilder().addWithoutBrokers(a.id).setDryRun(true));
        assertThat(cluster.image().version()).isZero();

        assertThat(recover(b, a.id)).isEqualTo(planned);
        assertThat(planned.getWarningsList()).singleElement().asString().contains("are lost");
        untilIsrIs(b, c);
        write("two");
        assertHealsTo("one", "two");
    }

    @Timings
    void aBrokerThatTheRecoveryDidNotWaitForKeepsAReplicaThatOnlyItsOwnMetadataGaveIt(long seed) throws IOException {
        start(seed, TopicSpec.newBuilder().setReplicas(1));
        world.advance(3_000);
        c.kill();
        until("c to be fenced", () -> cluster.image().broker(c.id).getFenced());
        cluster.await(cluster.request(change -> change.getDrainBrokerBuilder().setBrokerId(a.id)));
        until("a move", () -> partition.record().getReplicasList().equals(List.of(b.id)));
        write("one");
        world.advance(3_000);
        List.of(a, b).forEach(BrokerHost::kill);
        restore(NOTHING);
        c.startIfDown();
        world.advance(5_000);
        recover(c, RecoverClusterRequest.newBuilder().addWithoutBrokers(a.id));

        b.startIfDown();
        world.advance(10_000);

        assertThat(b.disk().list(b.directoryOf(partition).getParent()))
                .singleElement()
                .asString()
                .startsWith("0.aside-");
    }

    /** Leaves b alone with a second partition, which the copy of c lacks. Returns that partition. */
    private PartitionHistory growBehindTheBackOfC(long seed) {
        startTieredAndLoseC(seed);
        PartitionHistory second = grow();
        fillAndTier(b, second, "old");
        return second;
    }

    private void startTieredAndLoseC(long seed) {
        start(seed, TieredScenario.tiered().setReplicas(1).setMinInSyncReplicas(1));
        world.advance(3_000);
        c.kill();
        until("c to be fenced", () -> cluster.image().broker(c.id).getFenced());
    }

    private PartitionHistory grow() {
        alter(TopicSpec.newBuilder().setPartitions(2));
        return cluster.history.partitions().stream()
                .filter(each -> each.record().getPartition() == 1)
                .findAny()
                .orElseThrow();
    }

    private void fill(BrokerHost leader, PartitionHistory filled, String value) {
        until(leader + " to lead", () -> leader.leads(filled));
        for (int i = 0; i < 50; i++) {
            leader.running().append(filled, Values.batchOf(List.of(value + i)).build(), _ -> {});
        }
    }

    private void fillAndTier(BrokerHost leader, PartitionHistory filled, String value) {
        fill(leader, filled, value);
        until("an eviction", () -> leader.replica(filled).orElseThrow().log().startOffset() > 0);
        world.advance(3_000);
    }

    private void alter(TopicSpec.Builder spec) {
        cluster.await(cluster.request(
                change -> change.getAlterTopicBuilder().setName("t").setSpec(spec)));
    }

    private void recoverFromC() throws IOException {
        a.kill();
        restore(NOTHING);
        c.startIfDown();
        world.advance(5_000);
        recover(c, RecoverClusterRequest.newBuilder().addWithoutBrokers(a.id));
    }

    private List<String> logsBeside(PartitionHistory one) throws IOException {
        return b.disk().list(b.directoryOf(one).getParent());
    }

    @Timings
    void aPartitionThatTheRecoveredTopicLacksIsSetAside(long seed) throws IOException {
        PartitionHistory second = growBehindTheBackOfC(seed);
        b.kill();
        recoverFromC();

        b.startIfDown();
        world.advance(10_000);

        assertThat(logsBeside(second)).singleElement().asString().startsWith("1.aside-");
    }

    @Timings
    void aBrokerThatWasCutOffExitsOverAPartitionThatTheRecoveredTopicLacks(long seed) throws IOException {
        PartitionHistory second = growBehindTheBackOfC(seed);
        List<String> exits = new ArrayList<>();
        b.onFatal(cause -> exits.add(cause.getMessage()));
        cut(b, controllerHost());
        recoverFromC();

        network.mendAll();
        until("b to exit", () -> !b.isUp());
        b.startIfDown();
        world.advance(10_000);

        assertThat(exits).singleElement().asString().contains("start the broker again");
        assertThat(logsBeside(second)).singleElement().asString().startsWith("1.aside-");
    }

    @Timings
    void aPartitionThatIsAddedAgainDoesNotTakeTheOldUploadsForItsOwn(long seed) throws IOException {
        PartitionHistory second = growBehindTheBackOfC(seed);
        b.kill();
        recoverFromC();
        cluster.storeChecks.disable();
        alter(TopicSpec.newBuilder().setPartitions(2));

        fillAndTier(c, second, "new");

        assertThat(readAt(c, 1, 0)).startsWith("new0", "new1");
    }

    @Timings
    void uploadsOfADroppedForkInTheSameEpochDoNotReplaceRecords(long seed) throws IOException {
        startTieredAndLoseC(seed);
        cluster.storeChecks.disable();
        byte[] backup = backUp();
        cluster.store.refuses = request -> request.startsWith("put");
        PartitionHistory second = grow();
        fill(b, second, "true");
        killBrokersOnceTheyHaveStoredTheMetadata();
        cluster.store.refuses = _ -> false;
        restore(backup);
        c.startIfDown();
        until(
                "c to be alone",
                () -> cluster.brokers.stream()
                        .allMatch(broker -> cluster.image().brokers().containsKey(broker.id)
                                && cluster.image().broker(broker.id).getFenced() == (broker != c)));
        grow();
        fillAndTier(c, second, "fork");
        List<String> forked = cluster.store.objects.keySet().stream()
                .filter(key -> key.contains(".log"))
                .toList();
        c.onFatal(_ -> {});
        List.of(a, b).forEach(BrokerHost::startIfDown);

        recoverAndWatch(b, RecoverClusterRequest.newBuilder().setFromBroker(b.id));
        world.advance(60_000);

        assertThat(readAt(b, 1, 0)).startsWith("true0", "true1");
        assertThat(cluster.await(b.running().core.descriptions().describe("t"))
                        .getPartitions(1)
                        .getTiering()
                        .getError()
                        .toString())
                .contains(forked.getFirst(), "out of the store");

        forked.forEach(cluster.store.objects::remove);
        until("all of it dropped", () -> b.replica(second).orElseThrow().log().segmentCount() <= 2);
        assertThat(readAt(b, 1, 0)).startsWith("true0", "true1");
    }

    /** Leaves b down, and in the ISR of a new second partition that it has not heard of. */
    private void addAgainOnB() throws IOException {
        b.kill();
        recoverFromC();
        cluster.await(cluster.request(change -> change.getDrainBrokerBuilder().setBrokerId(c.id)));
        b.startIfDown();
        until("b to register", () -> !cluster.image().broker(b.id).getFenced());
        cut(b, controllerHost());
        alter(TopicSpec.newBuilder().setPartitions(2));
        b.kill();
        network.mendAll();
    }

    @Timings
    void aPartitionThatIsAddedAgainStartsEmptyOnTheBrokerThatHadItBefore(long seed) throws IOException {
        PartitionHistory second = growBehindTheBackOfC(seed);
        addAgainOnB();

        b.startIfDown();
        until("b to open the new partition", () -> b.replica(second).isPresent());

        assertThat(logsBeside(second)).anyMatch(name -> name.startsWith("1.aside-"));
        assertThat(b.replica(second).orElseThrow().log().endOffset()).isZero();
    }

    @Timings
    void aReplacedLogIsNotServedUntilTheVolumeRemembersThat(long seed) throws IOException {
        PartitionHistory second = growBehindTheBackOfC(seed);
        b.disk().failToOpen(file -> file.getFileName().toString().startsWith("image."));
        addAgainOnB();
        List<String> exits = new ArrayList<>();
        b.onFatal(cause -> exits.add(cause.getMessage()));

        b.startIfDown();
        until("b to exit or serve", () -> !b.isUp() || b.replica(second).isPresent());

        assertThat(exits).singleElement().asString().contains("after a recovery");
    }

    @Test
    void aHealthyClusterHasNothingToRecover() {
        start(1, threeReplicas());
        long version = cluster.image().version();

        assertThat(refusedRecovery(a).reason()).isEqualTo(ErrorReason.ERROR_REASON_CANNOT_RECOVER);
        assertThat(cluster.image().version()).isEqualTo(version);
    }
}
