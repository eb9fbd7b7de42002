package io.millrace.tests;

import static io.millrace.tests.Records.numbered;
import static io.millrace.tests.Records.record;
import static io.millrace.tests.Records.valuesOf;
import static io.millrace.tests.Refusal.assertRefused;
import static io.millrace.tests.Stubs.readOf;
import static io.millrace.tests.Stubs.spec;
import static io.millrace.tests.Stubs.to;
import static io.millrace.v1.ErrorReason.ERROR_REASON_NOT_ENOUGH_REPLICAS;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.client.ConsumerOptions;
import io.millrace.client.MillraceClient;
import io.millrace.client.Producer;
import io.millrace.client.ProducerRecord;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.DescribeTopicResponse;
import io.millrace.v1.Durability;
import io.millrace.v1.ElectLeaderRequest;
import io.millrace.v1.GroupSpec;
import io.millrace.v1.PartitionDescription;
import io.millrace.v1.Record;
import io.millrace.v1.SegmentLimits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A cluster whose processes are killed and restarted, and whose files are damaged. */
class ClusterFailureIT {
    @AutoClose
    private static final Cluster CLUSTER = Cluster.start(3);

    @AutoClose
    private final ClusterStubs stubs = new ClusterStubs(CLUSTER);

    @BeforeEach
    void startWhatIsDown() {
        CLUSTER.launch();
        CLUSTER.awaitReady();
    }

    @Test
    void aJavaGroupConsumerOutlivesItsCoordinatorAndItsBroker() {
        String topic = stubs.newTopic(spec().setPartitions(3));
        List<String> handled = new CopyOnWriteArrayList<>();
        Set<String> written = new HashSet<>();
        int victim = coordinatorOf(topic);
        try (var client = MillraceClient.connect(CLUSTER.broker(victim).address());
                var member = new RunningMember(
                        client, topic, ConsumerOptions.builder().topics(topic), handled)) {
            Producer producer = client.producer();
            for (int round = 1; round <= 2; round++) {
                for (int partition = 0; partition < 3; partition++) {
                    long offset = producer.send(
                                    ProducerRecord.of(topic, null, new byte[1]).withPartition(partition))
                            .join()
                            .offset();
                    written.add(topic + "/" + partition + "@" + offset);
                }
                long end = round;
                Eventually.holds(() -> assertThat(client.admin().groups().fetchOffsets(topic))
                        .map(CommittedOffset::getOffset)
                        .containsExactly(end, end, end));
                CLUSTER.broker(victim).kill();
            }
            assertThat(handled).containsExactlyInAnyOrderElementsOf(written);
            assertThat(member.events()).contains("lost 0", "lost 1", "lost 2");
        }
    }

    @Test
    void aStubThatKnowsOneBrokerWritesThroughTheDeathAndRestartOfTheOthers() {
        String topic = stubs.newTopic(spec().setPartitions(3));
        int leader = stubs.firstPartition(0, topic).getLeader();
        int survivor = (leader + 1) % 3;
        var writer = new SteadyWriter(stubs.at(survivor), topic);
        try (writer) {
            writer.awaitMore();
            CLUSTER.broker(leader).kill();
            writer.awaitMore();
            CLUSTER.broker(leader).restart();
            for (int other : List.of((leader + 2) % 3, leader)) {
                stubs.awaitInSync(topic);
                CLUSTER.broker(other).restart();
                writer.awaitMore();
            }
        }

        for (int partition = 0; partition < 3; partition++) {
            assertThat(valuesOf(stubs.at(survivor).readAll(topic, partition)))
                    .isEqualTo(valuesOf(numbered(0, writer.rounds.get())));
        }
    }

    @Test
    void afterEveryProcessIsKilledTheClusterReturnsWithAllItsData() {
        List<String> topics = List.of(
                stubs.newTopic(spec().setPartitions(3)),
                stubs.newTopic(spec().setPartitions(3).setDurability(Durability.DURABILITY_FSYNC)));
        topics.forEach(topic -> writeToEach(topic, numbered(0, 500)));

        CLUSTER.killAll();
        startWhatIsDown();

        for (String topic : topics) {
            stubs.awaitInSync(topic);
            writeToEach(topic, numbered(500, 501));
            for (int partition = 0; partition < 3; partition++) {
                assertThat(valuesOf(stubs.at(partition).readAll(topic, partition)))
                        .isEqualTo(valuesOf(numbered(0, 501)));
            }
        }
    }

    @Test
    void aWriteWithTooFewReplicasIsRefusedAndNotAppendedAndMetricsTellWhy() {
        String topic = stubs.newTopic(spec().setMinInSyncReplicas(3));
        stubs.at(0).produce(topic, "before");
        int dead = stubs.firstPartition(0, topic).getLeader();
        List<Integer> living = List.of((dead + 1) % 3, (dead + 2) % 3);
        ServerProcess controller = CLUSTER.controller();
        double elections = controller.metric("millrace_elections_total");
        double shrinks = controller.metric("millrace_isr_shrinks_total");

        CLUSTER.broker(dead).kill();

        for (int id : living) {
            Eventually.holds(() ->
                    assertThat(stubs.firstPartition(id, topic).getIsrList()).hasSameElementsAs(living));
        }
        for (int id : living) {
            assertThat(assertRefused(
                                    ERROR_REASON_NOT_ENOUGH_REPLICAS,
                                    () -> stubs.at(id).produce(topic, "refused"))
                            .metadata())
                    .containsEntry("not_written", "0")
                    .containsEntry("in_sync_replicas", "2")
                    .containsEntry("min_in_sync_replicas", "3");
            assertThat(stubs.at(id).appended(topic)).isEqualTo(1);
        }
        Eventually.holds(() -> {
            assertThat(controller.metric("millrace_elections_total")).isGreaterThan(elections);
            assertThat(controller.metric("millrace_isr_shrinks_total")).isGreaterThan(shrinks);
            assertThat(controller.metric("millrace_under_replicated_partitions"))
                    .isPositive();
        });
        double expands = controller.metric("millrace_isr_expands_total");

        CLUSTER.broker(dead).restart();
        stubs.awaitInSync(topic);

        stubs.at(dead).produce(topic, "after");
        assertThat(valuesOf(stubs.at(dead).readAll(topic, 0))).containsExactly("before", "after");
        Eventually.holds(() -> {
            assertThat(controller.metric("millrace_isr_expands_total")).isGreaterThan(expands);
            assertThat(controller.metric("millrace_under_replicated_partitions"))
                    .isZero();
            assertThat(controller.metric("millrace_offline_partitions")).isZero();
            assertThat(CLUSTER.brokers()).allMatch(broker -> broker.metric("millrace_replication_lag_records") == 0);
        });
    }

    @Test
    void aFlippedBitInOneReplicaIsRepairedAndNeverServed() throws IOException {
        String topic =
                stubs.newTopic(spec().setSegment(SegmentLimits.newBuilder().setBytes(5_000)));
        for (int first = 0; first < 1_000; first += 20) {
            stubs.at(0).produce(to(topic).addAllRecords(numbered(first, first + 20)));
        }
        PartitionDescription before = stubs.firstPartition(0, topic);
        int damaged = (before.getLeader() + 1) % 3;
        String topicId = stubs.at(0).describe(topic).getTopic().getId();
        Path directory = StoredLog.directory(CLUSTER.broker(damaged), topicId, 0);
        CLUSTER.broker(damaged).stop();
        StoredLog sound = StoredLog.read(directory);
        Path segment = directory.resolve("00000000000000000000.log");
        byte[] bytes = Files.readAllBytes(segment);
        bytes[bytes.length / 2] ^= 1;
        Files.write(segment, bytes);
        assertThat(StoredLog.read(directory).problems()).isNotEmpty();

        CLUSTER.broker(damaged).restart();
        stubs.awaitInSync(topic);
        stubs.at(0)
                .admin()
                .electLeader(ElectLeaderRequest.newBuilder()
                        .setTopic(topic)
                        .setBrokerId(damaged)
                        .build());
        Eventually.holds(() -> assertThat(stubs.firstPartition(damaged, topic).getLeaderEpoch())
                .isGreaterThan(before.getLeaderEpoch()));

        // Naming its rack keeps the read on the damaged replica, even if balancing takes the lead from it again.
        List<Record> read = new ArrayList<>();
        while (read.size() < 1_000) {
            read.addAll(stubs.at(damaged)
                    .fetch(readOf(topic, read.size())
                            .setRack(Cluster.rackOf(damaged))
                            .setMaxWaitMs(1_000))
                    .getRecordsList());
        }
        assertThat(valuesOf(read)).isEqualTo(valuesOf(numbered(0, 1_000)));
        Eventually.holds(() -> assertThat(StoredLog.read(directory)).isEqualTo(sound));
    }

    private void writeToEach(String topic, List<Record> records) {
        for (int partition = 0; partition < 3; partition++) {
            stubs.at(0).produce(to(topic).setPartition(partition).addAllRecords(records));
        }
    }

    /** Writes "record N" to each of three partitions, round after round, and never retries. */
    private static final class SteadyWriter implements AutoCloseable {
        final AtomicInteger rounds = new AtomicInteger();
        private final AtomicBoolean stopping = new AtomicBoolean();
        private final CompletableFuture<Void> writing;

        SteadyWriter(Stubs broker, String topic) {
            writing = CompletableFuture.runAsync(
                    () -> {
                        while (!stopping.get()) {
                            for (int partition = 0; partition < 3; partition++) {
                                broker.produce(
                                        to(topic).setPartition(partition).addRecords(record("record " + rounds)));
                            }
                            rounds.incrementAndGet();
                        }
                    },
                    Thread::startVirtualThread);
        }

        void awaitMore() {
            int target = rounds.get() + 20;
            Eventually.holds(
                    () -> assertThat(writing.isDone() || rounds.get() > target).isTrue());
            // Throws the failure of a write, if one has failed.
            writing.getNow(null);
        }

        @Override
        public void close() {
            stopping.set(true);
            writing.join();
        }
    }

    /** Creates a group that is named after its topic, and sees which partition of offsets that writes to. */
    private int coordinatorOf(String topic) {
        try (var client = MillraceClient.connect(CLUSTER.broker(0).address())) {
            client.consumer(topic, topic).close();
            stubs.awaitInSync("__consumer_offsets");
            DescribeTopicResponse before = client.admin().describeTopic("__consumer_offsets");
            client.admin()
                    .groups()
                    .apply(topic, GroupSpec.newBuilder().addTopics(topic).build());
            return client.admin().describeTopic("__consumer_offsets").getPartitionsList().stream()
                    .filter(now -> now.getHighWatermark()
                            > before.getPartitions(now.getPartition()).getHighWatermark())
                    .findFirst()
                    .orElseThrow()
                    .getLeader();
        }
    }
}
