package io.millrace.client;

import io.millrace.batch.KeyPartitioner;
import io.millrace.v1.LookupTopicResponse;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** One topic's route and its partitions' unsent batches. The accumulator's lock guards all that changes. */
final class TopicBuffer {
    final String name;
    final String id;

    int maxBatchBytes;
    /** The route must be looked up again before another record uses it. */
    boolean stale;

    long usedAt;

    private @Nullable PartitionBuffer[] partitions = new PartitionBuffer[0];
    private @Nullable PartitionBuffer sticky;
    private int nextSticky = ThreadLocalRandom.current().nextInt(1 << 20);

    TopicBuffer(String name, String id, long now) {
        this.name = name;
        this.id = id;
        this.usedAt = now;
    }

    void update(LookupTopicResponse route) {
        maxBatchBytes = route.getMaxBatchBytes();
        stale = false;
        if (route.getLeadersCount() > partitions.length) {
            partitions = Arrays.copyOf(partitions, route.getLeadersCount());
        }
    }

    int partitionCount() {
        return partitions.length;
    }

    PartitionBuffer partitionFor(ProducerRecord record) {
        if (record.partition != ProducerRecord.UNSET) {
            return partition(record.partition);
        }
        if (record.key != null) {
            return partition(KeyPartitioner.partition(record.key, partitions.length));
        }
        if (sticky == null || sticky.open == null) {
            sticky = nextHealthyPartition();
        }
        return sticky;
    }

    private PartitionBuffer nextHealthyPartition() {
        for (int tried = 1; ; tried++) {
            nextSticky = (nextSticky + 1) % partitions.length;
            PartitionBuffer candidate = partition(nextSticky);
            if (!candidate.retrying || tried > partitions.length) {
                return candidate;
            }
        }
    }

    private PartitionBuffer partition(int index) {
        PartitionBuffer partition = partitions[index];
        if (partition == null) {
            partition = new PartitionBuffer(this, index);
            partitions[index] = partition;
        }
        return partition;
    }
}
