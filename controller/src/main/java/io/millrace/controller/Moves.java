package io.millrace.controller;

import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.ClusterLoad;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.PartitionRecord;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Moves replicas: adds the new ones, waits until all that are to remain are in sync, and only then drops the rest. */
final class Moves {
    /** How many partitions are copied at a time, or two for each broker if that is more. The brokers limit the bytes. */
    static final int MAX_COPYING = 32;

    private final Draft draft;
    private final ClusterImage image;
    private final Outlook outlook;
    private final Racks racks;
    private final List<Integer> usable;
    private final List<Unfit> unfit = new ArrayList<>();
    private int copying;

    /** A partition that is moving or may have to, and how many replicas it should have. */
    private record Unfit(PartitionRecord partition, int count) {}

    Moves(Draft draft, Outlook outlook, Survey survey) {
        this.draft = draft;
        this.outlook = outlook;
        image = draft.image();
        racks = new Racks(image);
        usable = Placement.usableBrokers(image);
        Set<Integer> unwanted = image.brokers().keySet().stream()
                .filter(id -> isUnwanted(id) && draft.replicasOn(id) > 0)
                .collect(Collectors.toSet());
        if (unwanted.isEmpty() && survey.isAllSteady()) {
            return;
        }
        for (TopicImage topic : image.openTopics()) {
            if (unwanted.isEmpty() && survey.isSteady(topic)) {
                continue;
            }
            int count = wantedReplicas(topic);
            for (PartitionRecord partition : topic.partitions()) {
                if (partition.getTargetReplicasCount() > 0
                        || partition.getReplicasCount() != count
                        || (!unwanted.isEmpty() && !Collections.disjoint(unwanted, partition.getReplicasList()))) {
                    unfit.add(new Unfit(partition, count));
                    copying += isCopying(partition) ? 1 : 0;
                }
            }
        }
    }

    /** Takes the last steps of a move, if it is ready for them. */
    static void finish(Draft draft, PartitionDraft partition) {
        List<Integer> target = partition.target();
        if (target.isEmpty()
                || !partition.topic().isOpen()
                || !draft.brokerStates().isLive(partition.leader())
                || !partition.isr().containsAll(target)) {
            return;
        }
        if (target.contains(partition.leader())) {
            partition.assign(target, List.of());
            Integer successor = partition.successor();
            if (successor != null && !target.contains(successor)) {
                partition.setSuccessor(null);
                Election.settle(draft, partition);
            }
        } else if (partition.successor() == null) {
            partition.setSuccessor(Election.best(draft, partition, target).orElse(null));
        }
    }

    boolean hasRoom() {
        return copying < Math.max(MAX_COPYING, 2 * usable.size());
    }

    /** Starts the moves that replica counts, drains and dead brokers call for; those that restore a copy first. */
    void startNeeded() {
        for (boolean lacking : List.of(true, false)) {
            for (Unfit next : unfit) {
                PartitionRecord partition = next.partition();
                if ((partition.getIsrCount() < next.count()) == lacking && image.isLive(partition.getLeader())) {
                    replan(partition, next.count());
                }
            }
        }
    }

    /** The trash does not keep a cluster from shrinking: it makes do with a copy on each broker that stays. */
    private int wantedReplicas(TopicImage topic) {
        int room = topic.isLive() ? 0 : usable.size();
        return room == 0 ? topic.spec().getReplicas() : Math.min(topic.spec().getReplicas(), room);
    }

    void start(PartitionRecord partition, List<Integer> target) {
        copying -= isCopying(partition) ? 1 : 0;
        draft.edit(partition, moving -> {
            Set<Integer> replicas = new LinkedHashSet<>(moving.replicas());
            // An abandoned copy that never got in sync holds nothing that counts.
            replicas.removeIf(id -> moving.target().contains(id) && !target.contains(id) && moving.isEmptied(id));
            replicas.addAll(target);
            moving.assign(
                    List.copyOf(replicas),
                    replicas.size() == target.size() && moving.isr().containsAll(target) ? List.of() : target);
        });
        copying += isCopying(
                        draft.image().topic(partition.getTopicId()).partitions().get(partition.getPartition()))
                ? 1
                : 0;
    }

    private void replan(PartitionRecord partition, int count) {
        List<Integer> planned = ClusterLoad.plannedReplicas(partition);
        if (planned.size() == count && planned.stream().noneMatch(id -> mustGo(partition, id))) {
            return;
        }
        if (planned.size() <= count && !hasRoom() && !isCopying(partition)) {
            return;
        }
        List<Integer> target = new ArrayList<>(planned);
        target.removeIf(id -> mustGo(partition, id));
        while (target.size() > count) {
            int worst = Collections.max(
                    target,
                    Comparator.comparing((Integer id) -> !partition.getIsrList().contains(id))
                            .thenComparingInt(id -> racks.mates(id, target))
                            .thenComparingInt(draft::replicasOn)
                            .thenComparing(id -> id != partition.getLeader()));
            target.removeIf(id -> id == worst);
        }
        while (target.size() < count) {
            // With nowhere else to go, a replica stays where it is.
            Optional<Integer> next = another(target, partition.getIsrList())
                    .or(() -> planned.stream()
                            .filter(id -> !target.contains(id))
                            .min(Comparator.comparing(
                                    id -> !partition.getIsrList().contains(id))));
            if (next.isEmpty()) {
                break;
            }
            target.add(next.get());
        }
        if (target.size() != planned.size() || !target.containsAll(planned)) {
            start(partition, target);
        }
    }

    /** The best active broker for one more replica beside {@code chosen}; in a rack, one that has a copy already. */
    private Optional<Integer> another(List<Integer> chosen, List<Integer> inSync) {
        return usable.stream()
                .filter(id -> image.isActive(id)
                        && !chosen.contains(id)
                        && draft.replicasOn(id) < Capacity.MAX_BROKER_REPLICAS)
                .min(Comparator.comparingInt((Integer id) -> racks.mates(id, chosen))
                        .thenComparing(id -> !inSync.contains(id))
                        .thenComparingInt(draft::replicasOn));
    }

    private boolean mustGo(PartitionRecord partition, int broker) {
        boolean diedWhileCopying = !image.isLive(broker)
                && partition.getTargetReplicasCount() > 0
                && partition.getEmptiedList().contains(broker);
        return diedWhileCopying || isUnwanted(broker);
    }

    private boolean isUnwanted(int broker) {
        return image.broker(broker).getDraining() || (outlook.gone().contains(broker) && !image.isLive(broker));
    }

    /** A move that waits for a dead broker takes no room from the others. */
    private boolean isCopying(PartitionRecord partition) {
        return partition.getTargetReplicasCount() > 0
                && image.isLive(partition.getLeader())
                && partition.getTargetReplicasList().stream()
                        .anyMatch(id ->
                                image.isLive(id) && !partition.getIsrList().contains(id));
    }
}
