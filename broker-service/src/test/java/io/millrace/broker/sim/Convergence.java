package io.millrace.broker.sim;

import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.replication.Replica;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.PartitionRecord;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** What a cluster must reach by itself once nothing is wrong with it any more. */
final class Convergence {
    private final SimulatedCluster cluster;

    private Convergence(SimulatedCluster cluster) {
        this.cluster = cluster;
    }

    /**
     * Waits for whole ISRs, finished moves, satisfied clients, and replicas with every committed record, which are
     * identical but for what compaction may remove.
     */
    static void await(SimulatedCluster cluster, List<Client> clients) {
        Convergence goal = new Convergence(cluster);
        List<PartitionHistory> partitions = cluster.history.partitions();
        cluster.world.await(
                SimulatedCluster.PATIENCE_MS,
                () -> first(cluster.brokers, goal::absence)
                        .or(() -> first(partitions, Convergence::unsettledMetadata))
                        .or(() -> first(clients, Client::unfinished))
                        .or(() -> first(partitions, goal::laggingReplica))
                        .or(() -> first(partitions, goal::unreadableReplica)));
    }

    /** Waits until no replica of these partitions holds a replaced record, a tombstone or a transaction. */
    static void awaitCompacted(SimulatedCluster cluster, List<PartitionHistory> partitions) {
        Convergence goal = new Convergence(cluster);
        // Reading every replica after each step would take most of the run.
        for (long waitedMs = 0; ; waitedMs += 2_000) {
            Optional<String> left = first(partitions, goal::uncompactedReplica);
            if (left.isEmpty()) {
                return;
            }
            if (waitedMs > SimulatedCluster.PATIENCE_MS) {
                throw cluster.world.violation(left.get());
            }
            cluster.world.advance(2_000);
        }
    }

    /** Waits until every closed segment is uploaded, and no replica has trouble with the store. */
    static void awaitTiered(SimulatedCluster cluster) {
        cluster.world.await(
                SimulatedCluster.PATIENCE_MS,
                () -> first(
                        cluster.history.partitions(),
                        partition -> first(
                                cluster.brokers,
                                broker -> broker.replica(partition)
                                        .flatMap(Replica::tierStatus)
                                        .filter(status -> status.pendingBytes() > 0 || status.problem() != null)
                                        .map(status -> broker + " has " + status + " for " + partition.describe()))));
    }

    /** Asks all, because asking a client also urges it on. */
    private static <T> Optional<String> first(List<T> items, Function<T, Optional<String>> problem) {
        return items.stream().map(problem).reduce(Optional.empty(), (one, other) -> one.or(() -> other));
    }

    private Optional<String> absence(BrokerHost broker) {
        BrokerRecord record = cluster.image().brokers().get(broker.id);
        boolean present = record != null
                && broker.isUp()
                && !broker.isStopping()
                && broker.running().incarnation.equals(record.getIncarnation())
                && !record.getFenced()
                && broker.running().replicas.state().image().version()
                        == cluster.image().version();
        return present ? Optional.empty() : Optional.of(broker + " is not back, or not up to date");
    }

    private static Optional<String> unsettledMetadata(PartitionHistory partition) {
        PartitionRecord record = partition.record();
        boolean settled = record.getLeader() >= 0
                && record.getReplicasCount() == partition.spec().getReplicas()
                && record.getIsrCount() == record.getReplicasCount()
                && record.getTargetReplicasCount() == 0
                && !record.hasSuccessor();
        return settled ? Optional.empty() : Optional.of(partition.describe());
    }

    private Optional<String> laggingReplica(PartitionHistory partition) {
        return first(partition.record().getReplicasList(), id -> {
            Replica replica = cluster.broker(id).replica(partition).orElse(null);
            if (replica == null || !replica.highWatermark().isOpen()) {
                return Optional.of("broker " + id + " does not serve " + partition.describe());
            }
            long watermark = replica.highWatermark().offset();
            long end = replica.log().endOffset();
            return watermark == partition.committedEnd()
                            && end == watermark
                            && replica.failure().isEmpty()
                    ? Optional.empty()
                    : Optional.of("broker " + id + " has high watermark " + watermark + " and log end " + end + ", of "
                            + partition.committedEnd() + " records in " + partition.describe() + " "
                            + replica.failure());
        });
    }

    private Optional<String> unreadableReplica(PartitionHistory partition) {
        Map<Long, ByteBuffer> batches = new HashMap<>();
        return first(
                partition.record().getReplicasList(),
                id -> readAll(partition, id, batch -> {
                    // Compaction takes a committed batch out of its transaction.
                    long kind = partition.isCompacted() && batch.isTransactional() ? 1 : 0;
                    if (!batch.isThinned()
                            && !batches.computeIfAbsent(2 * batch.baseOffset() + kind, _ -> batch.buffer())
                                    .equals(batch.buffer())) {
                        throw partition.violation("has replicas that differ at offset " + batch.baseOffset());
                    }
                }));
    }

    private Optional<String> uncompactedReplica(PartitionHistory partition) {
        return laggingReplica(partition)
                .or(() -> first(partition.record().getReplicasList(), id -> {
                    List<String> left = new ArrayList<>();
                    return readAll(
                                    partition,
                                    id,
                                    batch -> Values.byOffset(batch).forEach((offset, value) -> {
                                        if (Values.isTombstone(value)
                                                || !partition.isLastOfItsKey(offset)
                                                || (batch.isTransactional() && !batch.isControl())) {
                                            left.add(value + " at offset " + offset);
                                        }
                                    }))
                            .or(() -> left.stream()
                                    .findFirst()
                                    .map(record ->
                                            "broker " + id + " keeps " + record + " of " + partition.describe()));
                }));
    }

    /** Checks a whole replica against the history, or returns why it cannot be read. */
    private Optional<String> readAll(PartitionHistory partition, int id, Consumer<RecordBatch> each) {
        BrokerHost broker = cluster.broker(id);
        LogReader log = broker.replica(partition).orElseThrow().log();
        Map<String, Long> lastByKey = new TreeMap<>();
        for (long offset = log.startOffset(); offset < log.endOffset(); ) {
            ReadResult result = read(log, offset);
            if (!(result instanceof ReadResult.Data data)) {
                return Optional.of(broker + " cannot read " + partition.describe() + ": " + result);
            }
            partition.shown(data.batches(), partition.record().getLeaderEpoch(), broker.toString());
            for (RecordBatch batch : Batches.in(data.batches())) {
                each.accept(batch);
                Values.byOffset(batch).tailMap(log.startOffset()).forEach((at, value) -> {
                    if (Values.keyOf(value) != null && partition.counts(at)) {
                        lastByKey.put(Values.keyOf(value), at);
                    }
                });
            }
            offset = data.nextOffset();
        }
        for (long offset : lastByKey.values()) {
            if (!partition.isLastOfItsKey(offset)
                    && !Values.isTombstone(partition.at(offset).value())) {
                throw partition.violation("has brought back " + partition.at(offset) + " on " + broker);
            }
        }
        return Optional.empty();
    }

    private ReadResult read(LogReader log, long offset) {
        try {
            return log.read(offset, log.endOffset(), 4_096);
        } catch (IOException e) {
            throw cluster.world.violation("an open log cannot be read", e);
        }
    }
}
