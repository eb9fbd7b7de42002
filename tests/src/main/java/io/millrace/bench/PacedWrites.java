package io.millrace.bench;

import io.millrace.client.MillraceClient;
import io.millrace.client.Producer;
import io.millrace.client.ProducerRecord;
import io.millrace.v1.TopicSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** Writes 1 KiB every millisecond to a topic on both brokers. A latency counts from when its record was due. */
final class PacedWrites {
    private static final String TOPIC = "paced";
    private static final long INTERVAL_NANOS = 1_000_000;

    private final Producer producer;

    /** It ends with the client. */
    PacedWrites(MillraceClient client) {
        client.admin()
                .createTopic(
                        TOPIC,
                        TopicSpec.newBuilder().setPartitions(2).setReplicas(2).build());
        producer = client.producer();
    }

    double p99Ms(Duration length) {
        List<CompletableFuture<Long>> latencies = new ArrayList<>();
        long start = System.nanoTime();
        for (int i = 0; i < length.toNanos() / INTERVAL_NANOS; i++) {
            long due = start + i * INTERVAL_NANOS;
            while (due - System.nanoTime() > 0) {
                LockSupport.parkNanos(due - System.nanoTime());
            }
            latencies.add(producer.send(
                            ProducerRecord.of(TOPIC, null, new byte[1_024]).withPartition(i % 2))
                    .thenApply(_ -> System.nanoTime() - due));
        }
        long[] sorted =
                latencies.stream().mapToLong(CompletableFuture::join).sorted().toArray();
        return sorted[sorted.length * 99 / 100] / 1e6;
    }
}
