package io.millrace.broker.sim;

import io.millrace.broker.log.Damage;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.replication.HighWatermark;
import io.millrace.broker.replication.LocalState;
import io.millrace.broker.replication.Replica;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Compares one broker with the history after each of its steps. It looks only at what is new. */
final class BrokerChecks {
    private final World world;
    private final ClusterHistory history;
    private final StoreChecks store;
    private final RunningBroker broker;
    private final String name;
    private List<Watched> replicas = List.of();
    private LocalState state;
    private long metadataVersion;
    private long controllerEpoch;

    BrokerChecks(SimulatedCluster cluster, RunningBroker broker) {
        world = cluster.world;
        history = cluster.history;
        store = cluster.storeChecks;
        this.broker = broker;
        name = broker.process.name;
    }

    void check() {
        if (broker.membership.controllerEpoch() < controllerEpoch) {
            throw world.violation(name + " went back to a deposed controller");
        }
        controllerEpoch = broker.membership.controllerEpoch();
        if (history.ignoresMetadata()) {
            return;
        }
        if (!broker.replicas.state().equals(state)) {
            follow(broker.replicas.state());
        }
        for (Watched replica : replicas) {
            replica.check();
        }
    }

    private void follow(LocalState next) {
        state = next;
        if (next.isServing()) {
            long version = next.image().version();
            if (version < metadataVersion || version > history.version()) {
                throw world.violation(name + " went from metadata version " + metadataVersion + " to " + version
                        + ", and " + history.version() + " is committed");
            }
            metadataVersion = version;
        }
        List<Watched> before = replicas;
        replicas = new ArrayList<>();
        for (PartitionHistory partition : history.partitions()) {
            broker.replica(partition.topicId, partition.index)
                    .map(replica -> before.stream()
                            .filter(watched -> watched.replica == replica)
                            .findFirst()
                            .orElseGet(() -> new Watched(partition, replica)))
                    .ifPresent(replicas::add);
        }
    }

    private final class Watched {
        private final PartitionHistory partition;
        private final Replica replica;
        private HighWatermark term;
        private int epoch = -1;
        private long watermark;
        private long logStart;
        private long localStart;
        // Below this the log's values have been compared with the history.
        private long compared;
        // Below this the log, in this term, is known to hold the records of the history.
        private long held;

        Watched(PartitionHistory partition, Replica replica) {
            this.partition = partition;
            this.replica = replica;
            // Reading all of a recovered log would find its damage before the product has to.
            compared = Math.min(replica.log().endOffset(), partition.committedEnd());
        }

        void check() {
            if (term != replica.highWatermark()) {
                term = replica.highWatermark();
                watermark = -1;
                held = 0;
            }
            compared = Math.min(compared, replica.log().endOffset());
            boolean hasNews = term.offset() != watermark || (term.isLeader() && held < partition.committedEnd());
            if (hasNews && term.isOpen()) {
                checkTerm();
            }
            if (logStart != replica.log().earliestOffset()) {
                logStart = replica.log().earliestOffset();
                partition.startsAt(logStart, name);
            }
            if (localStart != replica.log().startOffset()) {
                localStart = replica.log().startOffset();
                store.evicted(partition, localStart, name);
            }
        }

        private void checkTerm() {
            if (term.leaderEpoch() < epoch || term.offset() < watermark) {
                throw partition.violation("went back on " + name + " from epoch " + epoch + " and high watermark "
                        + watermark + " to " + term.leaderEpoch() + " and " + term.offset());
            }
            epoch = term.leaderEpoch();
            watermark = term.offset();
            if (watermark > replica.log().endOffset()) {
                throw partition.violation("has high watermark " + watermark + " beyond the log's end on " + name);
            }
            compareValues();
            checkHeld();
            if (term.isLeader()) {
                partition.ledBy(name, epoch);
                if (term.isSettled()) {
                    partition.latestIs(watermark, epoch, name);
                }
                // Nobody can read the batches of a transaction that damage hides.
                if (term.isSettled() && replica.log().firstDamage().isEmpty()) {
                    partition.stableIs(term.stableOffset(), watermark, name);
                }
            }
        }

        private void compareValues() {
            LogReader log = replica.log();
            for (compared = Math.max(compared, log.startOffset()); compared < watermark; ) {
                try {
                    compared = switch (log.read(compared, watermark, 4_096)) {
                        case ReadResult.Data(ByteBuffer batches, long nextOffset) -> {
                            partition.shown(batches, epoch, name);
                            yield nextOffset;
                        }
                        case ReadResult.Damaged(Damage damage) -> damage.nextReadable();
                        case ReadResult.Expired() -> log.startOffset();
                    };
                } catch (IOException e) {
                    throw world.violation(name + " cannot read " + partition, e);
                }
            }
        }

        /** An epoch has one leader, so an offset and the epoch that wrote it tell one record from all others. */
        private void checkHeld() {
            LogReader log = replica.log();
            long end = term.isLeader() ? partition.committedEnd() : watermark;
            for (held = Math.max(held, log.startOffset()); held < end; held++) {
                PartitionHistory.Committed record = partition.at(held);
                if (record == null || (held >= watermark && record.knownInEpoch() > epoch)) {
                    continue;
                }
                if (held >= log.endOffset() || log.epochs().epochAt(held) != record.writtenInEpoch()) {
                    throw partition.violation("lost offset " + held + ", " + record + ": " + name
                            + (term.isLeader() ? " leads" : " follows") + " in epoch " + epoch + " without it");
                }
            }
        }
    }
}
