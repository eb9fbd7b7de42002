package io.millrace.broker.sim;

import io.millrace.internal.v1.ChangeRequest;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** What an administrator does to a running cluster. Any of it may be refused, or lost with the controller. */
final class AdminChanges {
    private final SimulatedCluster cluster;
    private final World world;
    private final LossBudget budget;

    AdminChanges(SimulatedCluster cluster, LossBudget budget) {
        this.cluster = cluster;
        this.budget = budget;
        world = cluster.world;
    }

    void changeReplicas(PartitionHistory partition) {
        int lowest = budget.lowestMinimum(partition);
        int replicas = world.random.nextInt(lowest, cluster.brokers.size() + 1);
        int minimum = world.oneIn(3) ? world.random.nextInt(lowest, replicas + 1) : lowest;
        request(change -> change.getAlterTopicBuilder()
                .setName(partition.topicName)
                .getSpecBuilder()
                .setReplicas(replicas)
                .setMinInSyncReplicas(minimum));
    }

    /** Returns what cancels the drain. */
    Runnable drain(int broker) {
        request(change -> change.getDrainBrokerBuilder().setBrokerId(broker));
        return () -> cancelDrain(broker);
    }

    /** Does as the operator does, though the brokers that are forgotten here stay up and come back. */
    void scaleDown() {
        int size = cluster.brokers.size() - world.random.nextInt(1, 3);
        request(change -> change.getResizeBuilder().setBrokers(size));
        for (long afterMs = 300; afterMs < 18_000; afterMs += 300) {
            world.after(
                    afterMs,
                    () -> cluster.brokers.stream()
                            .filter(broker -> cluster.image().hasLeft(broker.id))
                            .forEach(broker -> request(
                                    change -> change.getForgetBrokerBuilder().setBrokerId(broker.id))));
        }
    }

    /** Cancels every drain, again and again if need be, as an earlier request to drain may still be on its way. */
    void cancelDrains() {
        cluster.image().brokers().forEach((id, broker) -> {
            if (broker.getLeaving()) {
                request(change -> change.getResizeBuilder().setBrokers(cluster.brokers.size()));
            } else if (broker.getDraining()) {
                cancelDrain(id);
            }
        });
        world.after(2_000, this::cancelDrains);
    }

    /** Turns tiering off or on, and returns what turns it back. */
    Runnable toggleTiering(PartitionHistory partition) {
        boolean wasOn = partition.spec().getTiering().getEnabled();
        Consumer<Boolean> set = on -> request(change -> change.getAlterTopicBuilder()
                .setName(partition.topicName)
                .getSpecBuilder()
                .getTieringBuilder()
                .setEnabled(on));
        set.accept(!wasOn);
        return () -> set.accept(wasOn);
    }

    void elect(PartitionHistory partition) {
        request(change -> {
            var election =
                    change.getElectLeaderBuilder().setTopic(partition.topicName).setPartition(partition.index);
            if (!world.oneIn(4)) {
                election.setBrokerId(world.anyOf(partition.record().getReplicasList()));
            }
        });
    }

    void deleteRecords(PartitionHistory partition, BrokerHost broker) {
        long offset = world.delay(partition.committedEnd());
        if (broker.isUp() && !partition.isInternal()) {
            RunningBroker running = broker.running();
            partition.deletionRequested(offset);
            world.note("deleting below offset " + offset);
            running.door.execute(() -> running.replica(partition.topicId, partition.index)
                    .ifPresent(replica -> expectOnlyRefusal(replica.deleteBefore(offset))));
        }
    }

    private void cancelDrain(int broker) {
        request(change -> change.getDrainBrokerBuilder().setBrokerId(broker).setCancel(true));
    }

    private void request(Consumer<ChangeRequest.Builder> change) {
        expectOnlyRefusal(cluster.request(change));
    }

    private void expectOnlyRefusal(CompletableFuture<?> call) {
        var _ = call.exceptionally(failure -> {
            world.note("refused: " + world.refusalIn(failure).getMessage());
            return null;
        });
    }
}
