package io.millrace.broker.sim;

import io.grpc.Status;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.FetchOffsetsRequest;
import io.millrace.v1.FetchOffsetsResponse;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Fetches a group's offsets through any broker. None may be below one that was confirmed before it asked. */
final class OffsetWatcher implements Client {
    private final SimulatedCluster cluster;
    private final World world;
    private final GroupHistory history;
    private RunningBroker asked;

    OffsetWatcher(SimulatedCluster cluster, GroupHistory history) {
        this.cluster = cluster;
        this.history = history;
        world = cluster.world;
    }

    @Override
    public void act() {
        RunningBroker broker = world.anyOf(cluster.brokers).running();
        if (broker == null) {
            return;
        }
        asked = broker;
        Map<PartitionHistory, Long> before = new LinkedHashMap<>();
        history.partitions.forEach(partition -> before.put(partition, history.confirmed(partition)));
        var _ = broker.call(() -> broker.core
                        .groups()
                        .fetch(FetchOffsetsRequest.newBuilder()
                                .setGroup(history.name)
                                .build()))
                .whenComplete((response, failure) -> world.after(0, () -> {
                    asked = null;
                    if (failure == null) {
                        check(before, response);
                    } else if (world.refusalIn(failure).code() != Status.Code.UNAVAILABLE) {
                        throw world.violation("fetching offsets was refused", failure);
                    }
                }));
    }

    /** The group has to end with no lag. */
    @Override
    public Optional<String> unfinished() {
        Optional<String> lag = history.partitions.stream()
                .filter(partition -> history.confirmed(partition) < partition.committedEnd())
                .findFirst()
                .map(partition -> "group " + history.name + " is stuck at offset " + history.confirmed(partition)
                        + " of " + partition.committedEnd() + " in " + partition);
        if (lag.isPresent() && (asked == null || !asked.process.isAlive())) {
            act();
        }
        return lag;
    }

    private void check(Map<PartitionHistory, Long> before, FetchOffsetsResponse response) {
        Map<PartitionHistory, Long> found = new HashMap<>();
        for (CommittedOffset offset : response.getOffsetsList()) {
            found.put(history.find(offset.getTopic(), offset.getPartition()), offset.getOffset());
        }
        before.forEach((partition, confirmed) -> {
            long offset = found.getOrDefault(partition, -1L);
            if (offset < confirmed) {
                throw history.violation(partition, "went back from " + confirmed + " to " + offset + " for a fetch");
            }
            history.committed(partition, offset);
        });
    }
}
