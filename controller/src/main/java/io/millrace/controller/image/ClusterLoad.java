package io.millrace.controller.image;

import io.millrace.internal.v1.PartitionRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pcollections.HashTreePMap;
import org.pcollections.PMap;

/**
 * Counts that follow an image from record to record, so that nobody reads every partition to learn them.
 *
 * @param brokers those that hold anything; partitions without a leader count as led by -1
 * @param partitions of live topics, like the two after it
 */
public record ClusterLoad(PMap<Integer, BrokerLoad> brokers, int partitions, int underReplicated, int moving) {
    static final ClusterLoad NONE = new ClusterLoad(HashTreePMap.empty(), 0, 0, 0);

    /** The replicas that a partition has once its move, if any, is done. */
    public static List<Integer> plannedReplicas(PartitionRecord partition) {
        return partition.getTargetReplicasCount() > 0 ? partition.getTargetReplicasList() : partition.getReplicasList();
    }

    public BrokerLoad on(int broker) {
        BrokerLoad load = brokers.get(broker);
        return load == null ? BrokerLoad.NONE : load;
    }

    /** The difference that some records make. */
    static final class Change {
        private final Map<Integer, Counts> brokers = new HashMap<>();
        private int partitions;
        private int underReplicated;
        private int moving;

        private static final class Counts {
            int replicas;
            int leaders;
            int plannedReplicas;
            int plannedLeaders;
            int handingOver;
        }

        /** {@code sign} is 1 for a partition's new state, and -1 for its old one. */
        void count(TopicImage topic, PartitionRecord partition, int sign) {
            if (topic.isLive()) {
                partitions += sign;
                underReplicated += partition.getIsrCount() < topic.spec().getReplicas() ? sign : 0;
                moving += partition.getTargetReplicasCount() > 0 ? sign : 0;
                partition.getReplicasList().forEach(broker -> of(broker).replicas += sign);
                of(partition.getLeader()).leaders += sign;
            }
            if (topic.isOpen()) {
                plannedReplicas(partition).forEach(broker -> of(broker).plannedReplicas += sign);
                of(partition.hasSuccessor() ? partition.getSuccessor() : partition.getLeader()).plannedLeaders += sign;
                of(partition.getLeader()).handingOver += partition.hasSuccessor() ? sign : 0;
            }
        }

        ClusterLoad addTo(ClusterLoad load) {
            PMap<Integer, BrokerLoad> sums = load.brokers();
            for (int broker : brokers.keySet()) {
                BrokerLoad before = load.on(broker);
                BrokerLoad after = addTo(before, broker);
                if (!after.equals(before)) {
                    sums = after.equals(BrokerLoad.NONE) ? sums.minus(broker) : sums.plus(broker, after);
                }
            }
            return new ClusterLoad(
                    sums,
                    load.partitions() + partitions,
                    load.underReplicated() + underReplicated,
                    load.moving() + moving);
        }

        BrokerLoad addTo(BrokerLoad before, int broker) {
            Counts change = brokers.get(broker);
            return change == null
                    ? before
                    : new BrokerLoad(
                            before.replicas() + change.replicas,
                            before.leaders() + change.leaders,
                            before.plannedReplicas() + change.plannedReplicas,
                            before.plannedLeaders() + change.plannedLeaders,
                            before.handingOver() + change.handingOver);
        }

        private Counts of(int broker) {
            return brokers.computeIfAbsent(broker, _ -> new Counts());
        }
    }
}
