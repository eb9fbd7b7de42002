package io.millrace.controller;

import io.millrace.api.MillraceException;
import io.millrace.base.Invariant;
import io.millrace.controller.image.BrokerLoad;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.ClusterLoad;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.v1.ErrorReason;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Chooses the brokers of new partitions: across racks first, and then so that replicas and leaders stay even. */
final class Placement {
    private final Map<Integer, Candidate> byId = new HashMap<>();
    private final List<Candidate> usable = new ArrayList<>();
    // A history that a recovery has dropped may have left logs and uploads of a partition with the same number.
    private final int firstEpoch;

    /** A broker, with its load and what has been placed so far. */
    private static final class Candidate {
        final int id;
        final int rack;
        final boolean active;
        int replicas;
        int leaders;
        // These two are about the partition that is being placed.
        boolean chosen;
        int rackMates;

        Candidate(int id, int rack, boolean active, BrokerLoad load) {
            this.id = id;
            this.rack = rack;
            this.active = active;
            replicas = load.plannedReplicas();
            leaders = load.plannedLeaders();
        }

        /** Among equals the first replica is the one that leads least, and its followers are those that lead most. */
        int compareTo(Candidate other, boolean asFollower) {
            if (active != other.active) {
                return active ? -1 : 1;
            }
            if (rackMates != other.rackMates) {
                return rackMates - other.rackMates;
            }
            if (replicas != other.replicas) {
                return replicas - other.replicas;
            }
            return asFollower ? other.leaders - leaders : leaders - other.leaders;
        }
    }

    Placement(ClusterImage image) {
        firstEpoch = Math.toIntExact(image.epochOffset());
        Racks racks = new Racks(image);
        for (int id : image.brokers().keySet()) {
            byId.put(
                    id,
                    new Candidate(
                            id, racks.of(id), image.isActive(id), image.load().on(id)));
        }
        usableBrokers(image).forEach(id -> usable.add(candidate(id)));
    }

    /** Those that are not draining. */
    static List<Integer> usableBrokers(ClusterImage image) {
        return image.brokers().values().stream()
                .filter(broker -> !broker.getDraining())
                .map(broker -> broker.getAddress().getId())
                .toList();
    }

    static void requireBrokers(ClusterImage image, int replicas) {
        int brokers = usableBrokers(image).size();
        if (replicas > brokers) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_NOT_ENOUGH_BROKERS,
                            "replicas is " + replicas + ", but the cluster has " + brokers
                                    + (brokers == 1 ? " broker" : " brokers")
                                    + (brokers < image.brokers().size() ? " besides those that drain" : "")
                                    + "; lower it or leave it out")
                    .with("brokers", brokers);
        }
    }

    /** Uses a broker that is down only if too few are up. It joins the ISR once it is back. */
    PartitionRecord place(String topicId, int partition, int replicaCount) {
        for (Candidate candidate : usable) {
            candidate.chosen = false;
            candidate.rackMates = 0;
        }
        List<Integer> replicas = new ArrayList<>(List.of(choose(0, false)));
        // If ties always went one way, a broker would share all its partitions with the same few, and they alone would
        // bear its failure. In a small cluster it shares them with most anyway.
        SplittableRandom scatter = new SplittableRandom(31L * topicId.hashCode() + partition);
        while (replicas.size() < replicaCount) {
            replicas.add(
                    choose(usable.size() < 2 * Math.max(3, replicaCount) ? 0 : scatter.nextInt(usable.size()), true));
        }
        int leader = replicas.stream()
                .filter(id -> candidate(id).active)
                .min(Comparator.comparingInt(id -> candidate(id).leaders))
                .orElseThrow(() -> new MillraceException(
                                ErrorReason.ERROR_REASON_NOT_ENOUGH_BROKERS,
                                "every broker is down or draining; start one, and try again")
                        .with("brokers", 0));
        Collections.swap(replicas, 0, replicas.indexOf(leader));
        PartitionRecord.Builder record = PartitionRecord.newBuilder()
                .setTopicId(topicId)
                .setPartition(partition)
                .addAllReplicas(replicas)
                .setLeader(leader)
                .setLeaderEpoch(firstEpoch);
        for (int replica : replicas) {
            if (candidate(replica).active) {
                record.addIsr(replica);
            } else {
                record.addEmptied(replica);
            }
        }
        PartitionRecord placed = record.build();
        count(placed);
        return placed;
    }

    /** Adds a partition to the load, and refuses one that a broker has no room for. */
    void count(PartitionRecord partition) {
        for (int broker : ClusterLoad.plannedReplicas(partition)) {
            Capacity.checkBroker(++candidate(broker).replicas);
        }
        if (partition.getLeader() != PartitionDraft.NO_LEADER) {
            candidate(partition.getLeader()).leaders++;
        }
    }

    /** Takes the best broker that the partition does not have yet; among equals, the first from {@code start} on. */
    private int choose(int start, boolean asFollower) {
        Candidate best = null;
        for (int step = 0; step < usable.size(); step++) {
            Candidate next = usable.get((start + step) % usable.size());
            if (!next.chosen && (best == null || next.compareTo(best, asFollower) < 0)) {
                best = next;
            }
        }
        Candidate taken = Invariant.present(best, "a broker to spare");
        taken.chosen = true;
        for (Candidate other : usable) {
            other.rackMates += other.rack == taken.rack ? 1 : 0;
        }
        return taken.id;
    }

    private Candidate candidate(int broker) {
        return Invariant.present(byId.get(broker), "broker");
    }
}
