package io.millrace.controller;

import static io.millrace.controller.PartitionDraft.NO_LEADER;

import io.millrace.controller.image.ClusterImage;
import java.util.List;
import java.util.Optional;

/** Decides who leads a partition, as far as the metadata alone can tell. {@link Recovery} does the rest. */
final class Election {
    private Election() {}

    /** Brings a partition's leader, ISR and successor in line with the state of its brokers. */
    static void settle(Draft draft, PartitionDraft partition) {
        ClusterImage image = draft.brokerStates();
        if (!image.isLive(partition.leader())) {
            replaceLeader(draft, partition);
        }
        int leader = partition.leader();
        // Without a live leader the ISR stays whole, so that whichever member returns first can lead.
        if (image.isLive(leader)) {
            for (int member : List.copyOf(partition.isr())) {
                if (member != leader && !image.isActive(member)) {
                    partition.leaveIsr(member);
                }
            }
        }
        Integer successor = partition.successor();
        // A closed replica cannot hand over.
        if (!image.isLive(leader) || !partition.topic().isOpen()) {
            partition.setSuccessor(null);
        } else if (successor == null || !partition.isr().contains(successor)) {
            partition.setSuccessor(
                    image.isActive(leader)
                            ? null
                            : best(draft, partition, followers(partition)).orElse(null));
        }
    }

    static List<Integer> followers(PartitionDraft partition) {
        return partition.isr().stream().filter(id -> id != partition.leader()).toList();
    }

    /** The live candidate that is likeliest to stay, and then leads least. */
    static Optional<Integer> best(Draft draft, PartitionDraft partition, List<Integer> candidates) {
        ClusterImage image = draft.brokerStates();
        Integer best = null;
        long bestRank = Long.MAX_VALUE;
        for (Integer id : candidates) {
            if (image.isLive(id)) {
                // Each bit outweighs all that follow it.
                long doubts = (image.isActive(id) ? 0 : 8)
                        | (id.equals(partition.successor()) ? 0 : 4)
                        | (image.broker(id).getDraining() ? 2 : 0)
                        | (partition.target().contains(id) ? 0 : 1);
                long rank = (doubts << Integer.SIZE) + draft.leadersOn(id);
                if (rank < bestRank) {
                    best = id;
                    bestRank = rank;
                }
            }
        }
        return Optional.ofNullable(best);
    }

    private static void replaceLeader(Draft draft, PartitionDraft partition) {
        Optional<Integer> inSync = best(draft, partition, partition.isr());
        if (inSync.isPresent()) {
            partition.setLeader(inSync.get());
            return;
        }
        Optional<Integer> eligible = best(draft, partition, partition.eligible());
        if (eligible.isPresent()) {
            partition.setIsr(List.of(eligible.get()));
            partition.setLeader(eligible.get());
            return;
        }
        List<Integer> withLog = Recovery.replicasWithLog(partition);
        if (Recovery.mayElectUnaided(partition)
                && withLog.size() == 1
                && draft.brokerStates().isLive(withLog.getFirst())) {
            // There is nothing to compare its log with.
            partition.restartFrom(withLog.getFirst(), false);
        } else if (partition.acceptsLoss()
                && partition.topic().isOpen()
                && partition.replicas().stream().anyMatch(draft.brokerStates()::isActive)) {
            // Replicas say how complete they are only while nobody leads.
            partition.setLeader(NO_LEADER);
        }
    }
}
