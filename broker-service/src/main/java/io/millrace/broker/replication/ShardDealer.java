package io.millrace.broker.replication;

import io.millrace.internal.v1.PartitionRecord;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Deals replicas out to the shards, evenly for each preferred leader. Leaders rotate through a topic's partitions, so
 * dealing in turn would give one of three shards all that one of three brokers leads.
 */
final class ShardDealer {
    private final List<Shard> shards;
    private final int[] dealt;
    private final Map<Integer, int[]> dealtByLeader = new HashMap<>();

    ShardDealer(List<Shard> shards) {
        this.shards = shards;
        dealt = new int[shards.size()];
    }

    Shard next(PartitionRecord partition) {
        int[] ofLeader = dealtByLeader.computeIfAbsent(partition.getReplicas(0), _ -> new int[dealt.length]);
        int next = IntStream.range(0, dealt.length)
                .boxed()
                .min(Comparator.<Integer>comparingInt(shard -> ofLeader[shard]).thenComparingInt(shard -> dealt[shard]))
                .orElseThrow();
        ofLeader[next]++;
        dealt[next]++;
        return shards.get(next);
    }
}
