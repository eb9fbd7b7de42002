package io.millrace.broker.sim;

import io.millrace.v1.Delivery;
import io.millrace.v1.DescribeGroupRequest;
import io.millrace.v1.DescribeGroupResponse;
import io.millrace.v1.GroupPartition;
import io.millrace.v1.Join;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Reads the bank's committed records, and at the end demands that nothing holds a reader or a group back. */
final class Auditor implements Client {
    private static final String GROUP = "auditors";

    private final SimulatedCluster cluster;
    private final World world;
    private final Bank bank;
    private SimulatedConsume stream;

    Auditor(SimulatedCluster cluster, Bank bank) {
        this.cluster = cluster;
        this.bank = bank;
        world = cluster.world;
    }

    @Override
    public void act() {
        RunningBroker broker = world.anyOf(cluster.brokers).running();
        if (broker == null || (stream != null && !stream.hasEnded())) {
            return;
        }
        Join.Builder join = Join.newBuilder()
                .setGroup(GROUP)
                .addTopics(Bank.LEDGER)
                .addTopics(Bank.OUTBOX)
                .setRack(
                        world.oneIn(2)
                                ? ""
                                : cluster.broker(broker.process.host).options.rack());
        SimulatedConsume opened = new SimulatedConsume(world, broker, join.build());
        stream = opened.observe(_ -> {}, response -> {
            Delivery delivery = response.getDelivery();
            delivery.getRecordsList().forEach(record -> bank.read(delivery, record));
            if (delivery.getRecordsCount() > 0) {
                opened.ack(delivery.getTopic(), delivery.getPartition(), delivery.getNextOffset());
            }
        });
    }

    @Override
    public Optional<String> unfinished() {
        act();
        return Optional.empty();
    }

    /** Call it on a healed cluster. {@code clients} are kept going meanwhile. */
    void finish(List<Client> clients) {
        for (long untilMs = world.nowMs() + SimulatedCluster.PATIENCE_MS; ; world.advance(1_000)) {
            clients.forEach(Client::unfinished);
            Optional<String> behind = behind(Bank.GROUP).or(() -> behind(GROUP));
            if (behind.isEmpty()) {
                break;
            }
            if (world.nowMs() > untilMs) {
                throw world.violation(behind.get());
            }
        }
        bank.checkBooks();
        rereadEverything();
    }

    /** By now the records have been compacted or tiered, and must still read the same. */
    private void rereadEverything() {
        Set<String> seen = new HashSet<>();
        Join.Builder join = Join.newBuilder()
                .setGroup("late")
                .addTopics(Bank.LEDGER)
                .addTopics(Bank.OUTBOX)
                .setMaxUnackedRecords(1_000_000);
        SimulatedConsume late = new SimulatedConsume(
                        world, world.anyOf(cluster.brokers).running(), join.build())
                .observe(
                        _ -> {},
                        response -> response.getDelivery().getRecordsList().forEach(record -> {
                            bank.read(response.getDelivery(), record);
                            seen.add(record.getValue().toStringUtf8());
                        }));
        world.await(
                SimulatedCluster.PATIENCE_MS,
                () -> seen.size() == bank.recordsRead()
                        ? Optional.empty()
                        : Optional.of("a new reader got " + seen.size() + " of " + bank.recordsRead() + " records: "
                                + late.failure()));
    }

    private Optional<String> behind(String group) {
        RunningBroker broker = world.anyOf(cluster.brokers).running();
        DescribeGroupResponse described = cluster.await(broker.call(() -> broker.core
                .groups()
                .describe(DescribeGroupRequest.newBuilder().setGroup(group).build())));
        for (GroupPartition partition : described.getPartitionsList()) {
            long end = cluster.history.partitions().stream()
                    .filter(each ->
                            each.topicId.equals(partition.getTopicId()) && each.index == partition.getPartition())
                    .findFirst()
                    .orElseThrow()
                    .committedEnd();
            if (!partition.hasLag() || partition.getLag() > 0 || partition.getLatestOffset() < end) {
                return Optional.of("group " + group + " or the last stable offset stays short of " + end + ": "
                        + Trace.show(partition));
            }
        }
        return Optional.empty();
    }
}
