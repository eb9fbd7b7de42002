package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.AppendResult;
import io.millrace.broker.log.Batches;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.broker.routing.PartitionCursor;
import io.millrace.broker.routing.Reads;
import io.millrace.controller.Controller;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.v1.Acks;
import io.millrace.v1.Cursor;
import io.millrace.v1.ElectLeaderRequest;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;

/** The words in which scripted tests of a cluster are written. Every check of the seeded runs applies to them too. */
abstract class ClusterScenario {
    World world;
    SimulatedCluster cluster;
    SimulatedNetwork network;
    PartitionHistory partition;
    /** The partition's first leader. */
    BrokerHost a;
    /** Its followers. */
    BrokerHost b;

    BrokerHost c;

    private Runnable releaseLog = () -> {};
    private long writes;

    static TopicSpec.Builder threeReplicas() {
        return TopicSpec.newBuilder().setReplicas(3).setMinInSyncReplicas(2);
    }

    @AfterEach
    void releaseLog() {
        releaseLog.run();
    }

    /** Starts three brokers with a topic of one partition. */
    void start(long seed, TopicSpec.Builder spec) {
        world = World.withDelays(seed, Trace.fromProperty());
        releaseLog = world.trace.captureLog(world.time);
        cluster = new SimulatedCluster(
                world, Collections.nCopies(3, RunningBroker.Options.DEFAULTS), Controller.Settings.DEFAULTS);
        network = cluster.network;
        cluster.start();
        partition = cluster.createTopic("t", spec.build()).getFirst();
        a = leader();
        b = cluster.broker((a.id + 1) % 3);
        c = cluster.broker((a.id + 2) % 3);
        converge();
    }

    BrokerHost leader() {
        return cluster.broker(partition.record().getLeader());
    }

    Replica replicaOn(BrokerHost broker) {
        return broker.replica(partition).orElseThrow();
    }

    void until(String goal, BooleanSupplier reached) {
        world.await(
                SimulatedCluster.PATIENCE_MS,
                () -> reached.getAsBoolean()
                        ? Optional.empty()
                        : Optional.of("wanted " + goal + ": " + partition.describe()));
    }

    void untilIsrIs(BrokerHost... members) {
        List<Integer> ids = Stream.of(members).map(broker -> broker.id).toList();
        until(
                "the ISR " + ids,
                () -> Set.copyOf(partition.record().getIsrList()).equals(Set.copyOf(ids)));
    }

    void untilLeaderIsNot(BrokerHost deposed) {
        until(
                "another leader",
                () -> partition.record().getLeader() >= 0 && leader() != deposed && leader().leads(partition));
    }

    /** Before that, a new leader may rightly show less than is committed. */
    void untilSettledLeaderIs(BrokerHost broker) {
        until(
                broker + " to lead",
                () -> broker.leads(partition)
                        && replicaOn(broker).highWatermark().isSettled());
    }

    void converge() {
        Convergence.await(cluster, List.of());
    }

    /** Starts a write at a broker's own replica, with no retry. */
    CompletableFuture<WriteOutcome> append(BrokerHost broker, String value) {
        CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
        broker.running().append(partition, Values.batchOf(List.of(value)).build(), outcome::complete);
        return recorded(value, outcome);
    }

    /** Starts a write as a plain client of any broker does. */
    CompletableFuture<WriteOutcome> send(BrokerHost broker, String value) {
        CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
        broker.running().write(partition, Values.batchOf(List.of(value)).build(), Acks.ACKS_ALL, outcome::complete);
        return recorded(value, outcome);
    }

    /** Writes at the leader, and waits for each acknowledgement. */
    void write(String... values) {
        for (String value : values) {
            until(
                    "a leader",
                    () -> partition.record().getLeader() >= 0
                            && leader().leads(partition)
                            && leader().running().replicas.state().image().version()
                                    == cluster.image().version());
            assertThat(cluster.await(append(leader(), value))).isInstanceOf(WriteOutcome.Written.class);
        }
    }

    void assertNotWritten(CompletableFuture<WriteOutcome> write, ErrorReason reason) {
        assertThat(cluster.await(write))
                .isInstanceOfSatisfying(
                        WriteOutcome.NotWritten.class,
                        outcome -> assertThat(outcome.why().reason()).isEqualTo(reason));
    }

    /** Reads what a consumer of {@code broker} sees. */
    List<String> read(BrokerHost broker) {
        PartitionCursor cursor = cursorAt(broker, 0, partition.removedBelow());
        List<String> values = new ArrayList<>();
        while (cursor.offset() < partition.committedEnd()) {
            ByteBuffer batches = cluster.await(cursor.read(1_000)).batches();
            assertThat(batches.hasRemaining())
                    .as("records at offset %d", cursor.offset())
                    .isTrue();
            for (RecordBatch batch : Batches.in(batches)) {
                values.addAll(Values.in(batch));
                cursor.advanceTo(batch.nextOffset(), batch.leaderEpoch());
            }
        }
        return values;
    }

    /** Ends every fault, and checks that all replicas become identical and hold exactly these values. */
    void assertHealsTo(String... values) {
        network.mendAll();
        cluster.brokers.stream()
                .filter(BrokerHost::isUp)
                .forEach(broker -> broker.running().process.resume());
        cluster.start();
        converge();
        assertThat(read(a)).containsExactly(values);
    }

    /** Cuts a broker's power, with the worst outcome: of a short log that was never flushed, nothing is left. */
    void loseUnflushedLog(BrokerHost broker) throws IOException {
        broker.losePower();
        for (Path segment : broker.segmentsOf(partition)) {
            broker.disk().tamper(segment, _ -> new byte[0]);
        }
    }

    void cut(BrokerHost one, int otherHost) {
        network.cut(one.id, otherHost);
        network.cut(otherHost, one.id);
    }

    int controllerHost() {
        return cluster.controllers.process().host;
    }

    ChangeResponse elect(Consumer<ElectLeaderRequest.Builder> election) {
        return cluster.await(cluster.request(
                change -> election.accept(change.getElectLeaderBuilder().setTopic("t"))));
    }

    private CompletableFuture<WriteOutcome> recorded(String value, CompletableFuture<WriteOutcome> outcome) {
        long number = writes++;
        return outcome.thenApply(result -> {
            if (result instanceof WriteOutcome.Written(AppendResult.Stored position)) {
                partition.acknowledged("the test", number, List.of(value), position);
            } else if (result instanceof WriteOutcome.NotWritten) {
                partition.notWritten(List.of(value));
            }
            return result;
        });
    }

    /** Reads once, as a consumer of {@code broker}. */
    List<String> readAt(BrokerHost broker, int index, long offset) {
        return Batches.in(cluster.await(cursorAt(broker, index, offset).read(1_000))
                        .batches())
                .stream()
                .flatMap(batch -> Values.in(batch).stream())
                .toList();
    }

    private static PartitionCursor cursorAt(BrokerHost broker, int index, long offset) {
        Reads reads = broker.running().core.reads();
        Cursor cursor =
                Cursor.newBuilder().setPartition(index).setOffset(offset).build();
        return reads.open(reads.topic("t", ""), List.of(cursor)).getFirst();
    }
}
