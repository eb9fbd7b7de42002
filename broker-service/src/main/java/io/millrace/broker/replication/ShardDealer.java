package io.millrace.broker.replication;

import io.millrace.internal.v1.PartitionRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Deals replicas out to the shards in turn, with a turn for each preferred leader. Leaders rotate through a topic's
 * partitions too, so a single turn would give one of three shards all that one of three brokers leads.
 */
final class ShardDealer {
    private final List<Shard> shards;
    private final Map<Integer, Integer> lastByLeader = new HashMap<>();

    ShardDealer(List<Shard> shards) {
        this.shards = shards;
    }

    Shard next(PartitionRecord partition) {
        int leader = partition.getReplicas(0);
        return shards.get(lastByLeader.merge(leader, leader % shards.size(), (last, _) -> (last + 1) % shards.size()));
    }
}
