package io.millrace.bench.load;

import static io.millrace.bench.load.KeyedLoad.TOPIC;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The steps of the benchmark of compaction, done with kafka-clients. */
record KafkaKeyedClient(String address) implements KeyedLoad.Client {
    @Override
    public void create() throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(settings())) {
            admin.createTopics(List.of(new NewTopic(TOPIC, 1, (short) 1)
                            .configs(Map.of("segment.bytes", Integer.toString(KeyedLoad.SEGMENT_BYTES)))))
                    .all()
                    .get();
        }
    }

    @Override
    public void write(KeyedLoad load, int from, int to) throws ExecutionException, InterruptedException {
        Map<String, Object> settings = settings();
        settings.putAll(Map.of("batch.size", LoadClient.TUNED_BATCH_BYTES, "linger.ms", LoadClient.TUNED_LINGER_MS));
        var acknowledgements = new Acknowledgements(to - from);
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            for (int offset = from; offset < to; offset++) {
                var sent = producer.send(
                        new ProducerRecord<>(TOPIC, load.key(offset), load.value(offset)),
                        (_, failure) -> acknowledgements.add(failure));
                if (offset == from) {
                    sent.get(); // A leader that is not ready could refuse the first batch and take the second.
                }
            }
            producer.flush();
            acknowledgements.await();
        }
    }

    @Override
    public void shortenSegments() throws ExecutionException, InterruptedException {
        alter(Map.of("segment.ms", KeyedLoad.SHORT_MS));
    }

    @Override
    public void switchToCompaction() throws ExecutionException, InterruptedException {
        alter(Map.of("cleanup.policy", "compact", "max.compaction.lag.ms", KeyedLoad.SHORT_MS));
    }

    @Override
    public void read(KeyedLoad load) {
        Map<String, Object> settings = settings();
        settings.put("max.poll.records", 10_000);
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            var partition = new TopicPartition(TOPIC, 0);
            consumer.assign(List.of(partition));
            consumer.seek(partition, 0);
            for (boolean done = false; !done; ) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    done = load.verify(record.offset(), record.key(), record.value());
                }
            }
        }
    }

    private void alter(Map<String, Object> changes) throws ExecutionException, InterruptedException {
        List<AlterConfigOp> operations = changes.entrySet().stream()
                .map(change -> new AlterConfigOp(
                        new ConfigEntry(change.getKey(), change.getValue().toString()), AlterConfigOp.OpType.SET))
                .toList();
        try (Admin admin = Admin.create(settings())) {
            admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.TOPIC, TOPIC), operations))
                    .all()
                    .get();
        }
    }

    private Map<String, Object> settings() {
        return new HashMap<>(Map.of("bootstrap.servers", address));
    }
}
