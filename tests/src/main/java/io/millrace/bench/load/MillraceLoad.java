package io.millrace.bench.load;

import io.millrace.client.ConsumerRecord;
import io.millrace.client.MillraceClient;
import io.millrace.client.Producer;
import io.millrace.client.ProducerOptions;
import io.millrace.client.ProducerRecord;
import io.millrace.client.Reader;
import io.millrace.client.ReaderOptions;
import io.millrace.client.RecordPosition;
import io.millrace.v1.TopicSpec;
import java.time.Duration;
import java.util.function.BiConsumer;

/** The work, done with Millrace's Java client. Each step connects anew, as Kafka's producers and consumers do. */
final class MillraceLoad implements LoadClient {
    private final String address;
    private final boolean tuned;
    private final MillraceClient adminClient;

    MillraceLoad(String address, boolean tuned) {
        this.address = address;
        this.tuned = tuned;
        adminClient = MillraceClient.connect(address);
    }

    @Override
    public void createTopic(String topic, int replicas) {
        adminClient
                .admin()
                .createTopic(
                        topic,
                        TopicSpec.newBuilder()
                                .setPartitions(PARTITIONS)
                                .setReplicas(replicas)
                                .build());
    }

    @Override
    public long produce(String topic, int records, Values values) throws InterruptedException {
        var options = ProducerOptions.builder();
        if (tuned) {
            options.batchBytes(TUNED_BATCH_BYTES).linger(Duration.ofMillis(TUNED_LINGER_MS));
        }
        var acknowledgements = new Acknowledgements(records);
        BiConsumer<RecordPosition, Throwable> callback = (_, failure) -> acknowledgements.add(failure);
        try (var client = MillraceClient.connect(address);
                Producer producer = client.producer(options.build())) {
            long start = System.nanoTime();
            for (int record = 0; record < records; record++) {
                var _ = producer.send(ProducerRecord.of(topic, null, values.get(record)))
                        .whenComplete(callback);
            }
            producer.flush();
            acknowledgements.await();
            return System.nanoTime() - start;
        }
    }

    @Override
    public long consume(String topic, Tally tally) {
        var options = ReaderOptions.builder();
        if (tuned) {
            options.prefetchBytes(PARTITIONS * TUNED_FETCH_BYTES);
        }
        try (var client = MillraceClient.connect(address)) {
            long start = System.nanoTime();
            try (Reader reader = client.reader(topic, options.build())) {
                while (!tally.isComplete()) {
                    for (ConsumerRecord record : reader.poll(Duration.ofSeconds(1))) {
                        tally.add(record.value());
                    }
                }
                return System.nanoTime() - start;
            }
        }
    }

    @Override
    public void purge(String topic) {
        try (var stubs = new PlainStubLoad(address)) {
            stubs.purge(topic);
        }
    }

    @Override
    public void close() {
        adminClient.close();
    }
}
