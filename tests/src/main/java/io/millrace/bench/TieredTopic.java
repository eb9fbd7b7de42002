package io.millrace.bench;

import io.millrace.client.ConsumerRecord;
import io.millrace.client.MillraceClient;
import io.millrace.client.Producer;
import io.millrace.client.ProducerOptions;
import io.millrace.client.ProducerRecord;
import io.millrace.client.Reader;
import io.millrace.v1.PartitionDescription;
import io.millrace.v1.TopicSpec;
import java.time.Duration;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.Predicate;

/** One partition of 1 KiB records whose history is in the object store, but for a tail of about 16 MiB. */
final class TieredTopic {
    private static final int VALUE_BYTES = 1_024;
    private static final int SEGMENT_BYTES = 32 << 20;
    private static final int TAIL_RECORDS = 16_000;

    private final MillraceClient client;
    private final String name;
    private final String id;

    /** Creates and fills it, and leaves it with one replica. */
    TieredTopic(MillraceClient client, String name, int segments) throws InterruptedException {
        this.client = client;
        this.name = name;
        TopicSpec.Builder spec = TopicSpec.newBuilder().setReplicas(1);
        spec.getSegmentBuilder().setBytes(SEGMENT_BYTES);
        spec.getTieringBuilder().setEnabled(true).getLocalRetentionBuilder().setBytes(2L * SEGMENT_BYTES);
        id = client.admin().createTopic(name, spec.build()).getId();
        write((long) segments * SEGMENT_BYTES / VALUE_BYTES);
        long tail = awaitTail();
        if (tail > TAIL_RECORDS) {
            write(SEGMENT_BYTES / VALUE_BYTES - tail);
            tail = awaitTail();
        }
        write(TAIL_RECORDS - tail);
        await(partition -> partition.getSizeBytes() <= 3L * SEGMENT_BYTES);
    }

    String id() {
        return id;
    }

    /** Has the broker that holds nothing of it make a copy, returns how long that took, and drops one again. */
    Duration addReplica() throws InterruptedException {
        long start = System.nanoTime();
        resize(2);
        Duration taken = Duration.ofNanos(System.nanoTime() - start);
        resize(1);
        // The next copy starts from the store only once the leader has listed it.
        await(partition -> partition.getTiering().hasUploadedOffset());
        Thread.sleep(500);
        return taken;
    }

    /** Reads from offset 0 with the Java reader, and returns the megabytes of values a second. */
    double read(long endOffset) {
        long start = System.nanoTime();
        long bytes = 0;
        try (Reader reader = client.reader(name)) {
            while (bytes < endOffset * VALUE_BYTES) {
                for (ConsumerRecord record : reader.poll(Duration.ofSeconds(1))) {
                    bytes += Objects.requireNonNull(record.valueBuffer()).remaining();
                }
            }
            return bytes * 1e3 / (System.nanoTime() - start);
        }
    }

    private void resize(int replicas) throws InterruptedException {
        client.admin()
                .alterTopic(name, TopicSpec.newBuilder().setReplicas(replicas).build());
        await(partition -> partition.getIsrCount() == replicas && partition.getReplicasCount() == replicas);
    }

    private void write(long records) {
        var random = new SplittableRandom(1);
        var options = ProducerOptions.builder().batchBytes(256 << 10).linger(Duration.ofMillis(5));
        try (Producer producer = client.producer(options.build())) {
            for (long i = 0; i < records; i++) {
                byte[] value = new byte[VALUE_BYTES];
                random.nextBytes(value);
                var _ = producer.send(ProducerRecord.of(name, null, value));
            }
        }
    }

    /** Returns how many records are not uploaded once all closed segments are. */
    private long awaitTail() throws InterruptedException {
        // What a description says of uploads is up to a second old.
        Thread.sleep(1_200);
        PartitionDescription settled = await(partition -> partition.getTiering().getPendingBytes() == 0);
        return settled.getHighWatermark() - settled.getTiering().getUploadedOffset();
    }

    private PartitionDescription await(Predicate<PartitionDescription> goal) throws InterruptedException {
        long deadline = System.nanoTime() + Duration.ofMinutes(10).toNanos();
        while (true) {
            PartitionDescription partition = client.admin().describeTopic(name).getPartitions(0);
            if (!partition.hasError() && goal.test(partition)) {
                return partition;
            }
            if (System.nanoTime() - deadline > 0) {
                throw new IllegalStateException("Topic " + name + " stays at " + partition);
            }
            Thread.sleep(10);
        }
    }
}
