package io.millrace.controller.image;

import io.millrace.internal.v1.PartitionRecord;
import java.util.HashMap;
import java.util.Map;

/** Counts the replicas and leaderships of live topics on each broker. */
public final class BrokerLoad {
    private final Map<Integer, Integer> replicas = new HashMap<>();
    private final Map<Integer, Integer> leaders = new HashMap<>();

    public static BrokerLoad of(ClusterImage image) {
        BrokerLoad load = new BrokerLoad();
        image.topics().values().stream()
                .filter(TopicImage::isLive)
                .forEach(topic -> topic.partitions().forEach(load::add));
        return load;
    }

    public void add(PartitionRecord partition) {
        partition.getReplicasList().forEach(broker -> replicas.merge(broker, 1, Integer::sum));
        leaders.merge(partition.getLeader(), 1, Integer::sum);
    }

    public int replicasOn(int broker) {
        return replicas.getOrDefault(broker, 0);
    }

    public int leadersOn(int broker) {
        return leaders.getOrDefault(broker, 0);
    }
}
