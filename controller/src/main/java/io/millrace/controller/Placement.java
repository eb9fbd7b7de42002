package io.millrace.controller;

import io.millrace.api.MillraceException;
import io.millrace.controller.image.BrokerLoad;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.v1.ErrorReason;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Chooses brokers for new partitions, so that replicas and leaders stay even. */
final class Placement {
    static final int MAX_BROKER_REPLICAS = 50_000;

    private final List<Integer> brokers;
    private final BrokerLoad load;

    Placement(ClusterImage image) {
        brokers = new ArrayList<>(image.brokers().keySet());
        load = BrokerLoad.of(image);
    }

    static void requireBrokers(ClusterImage image, int replicas) {
        int brokers = image.brokers().size();
        if (replicas > brokers) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_NOT_ENOUGH_BROKERS,
                            "replicas is " + replicas + ", but the cluster has " + brokers
                                    + (brokers == 1 ? " broker" : " brokers") + "; lower it or leave it out")
                    .with("brokers", brokers);
        }
    }

    PartitionRecord place(String topicId, int partition, int replicaCount) {
        brokers.sort(Comparator.comparingInt(load::replicasOn).thenComparingInt(id -> id));
        List<Integer> replicas = new ArrayList<>(brokers.subList(0, replicaCount));
        int leader = Collections.min(replicas, Comparator.comparingInt(load::leadersOn));
        Collections.swap(replicas, 0, replicas.indexOf(leader));
        PartitionRecord placed = PartitionRecord.newBuilder()
                .setTopicId(topicId)
                .setPartition(partition)
                .addAllReplicas(replicas)
                .addAllIsr(replicas)
                .setLeader(leader)
                .build();
        count(placed);
        return placed;
    }

    /** Adds a partition to the load, and refuses one that a broker has no room for. */
    void count(PartitionRecord partition) {
        load.add(partition);
        if (partition.getReplicasList().stream().anyMatch(broker -> load.replicasOn(broker) > MAX_BROKER_REPLICAS)) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_TOO_MANY_PARTITIONS,
                            "a broker may hold " + MAX_BROKER_REPLICAS + " partitions; use fewer, or delete a topic")
                    .with("limit", MAX_BROKER_REPLICAS);
        }
    }
}
