package io.millrace.bench.load;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The work, done with kafka-clients. */
final class KafkaLoad implements LoadClient {
    private static final int SIZED_BY_THE_SYSTEM = -1;

    private final String address;
    private final boolean tuned;
    private final Admin admin;

    KafkaLoad(String address, boolean tuned) {
        this.address = address;
        this.tuned = tuned;
        admin = Admin.create(settings());
    }

    @Override
    public void createTopic(String topic, int replicas) throws ExecutionException, InterruptedException {
        admin.createTopics(List.of(new NewTopic(topic, PARTITIONS, (short) replicas)))
                .all()
                .get();
        // If a leader that is not ready refuses a producer's first batch and takes its second, that producer is stuck.
        admin.listOffsets(IntStream.range(0, PARTITIONS)
                        .boxed()
                        .collect(Collectors.toMap(index -> new TopicPartition(topic, index), _ -> OffsetSpec.latest())))
                .all()
                .get();
    }

    @Override
    public long produce(String topic, int records, Values values) throws InterruptedException {
        Map<String, Object> settings = settings();
        settings.putAll(Map.of("acks", "all", "enable.idempotence", true));
        if (tuned) {
            settings.putAll(Map.of("batch.size", TUNED_BATCH_BYTES, "linger.ms", TUNED_LINGER_MS));
            settings.put("send.buffer.bytes", SIZED_BY_THE_SYSTEM);
        }
        var acknowledgements = new Acknowledgements(records);
        Callback callback = (_, failure) -> acknowledgements.add(failure);
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            long start = System.nanoTime();
            for (int record = 0; record < records; record++) {
                var _ = producer.send(new ProducerRecord<>(topic, values.get(record)), callback);
            }
            producer.flush();
            acknowledgements.await();
            return System.nanoTime() - start;
        }
    }

    @Override
    public long consume(String topic, Tally tally) {
        Map<String, Object> settings = settings();
        if (tuned) {
            settings.putAll(Map.of("max.partition.fetch.bytes", TUNED_FETCH_BYTES, "max.poll.records", 10_000));
            settings.put("receive.buffer.bytes", SIZED_BY_THE_SYSTEM);
        }
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            long start = System.nanoTime();
            List<TopicPartition> partitions = IntStream.range(0, PARTITIONS)
                    .mapToObj(partition -> new TopicPartition(topic, partition))
                    .toList();
            consumer.assign(partitions);
            partitions.forEach(partition -> consumer.seek(partition, 0));
            while (!tally.isComplete()) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    tally.add(record.value());
                }
            }
            return System.nanoTime() - start;
        }
    }

    @Override
    public void purge(String topic) throws ExecutionException, InterruptedException {
        admin.deleteTopics(List.of(topic)).all().get();
    }

    @Override
    public void close() {
        admin.close();
    }

    private Map<String, Object> settings() {
        // A new topic's leader is not known at once. With the default pauses, the wait would count against Kafka.
        return new HashMap<>(Map.of(
                "bootstrap.servers", address,
                "retry.backoff.ms", 10,
                "retry.backoff.max.ms", 20,
                "reconnect.backoff.ms", 10,
                "reconnect.backoff.max.ms", 20));
    }
}
