package io.millrace.bench.load;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The benchmark of transactions, with kafka-clients. */
record KafkaTransactions(String address) implements TransactionLoad.Client {
    @Override
    public TransactionLoad.Writer open(String name) {
        // A transaction that starts before the last one's markers are written is told to retry, by default 100 ms
        // later.
        Map<String, Object> settings =
                Map.of("bootstrap.servers", address, "transactional.id", name, "retry.backoff.ms", 1);
        var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        producer.initTransactions();
        return new TransactionLoad.Writer() {
            @Override
            public void begin() {
                producer.beginTransaction();
            }

            @Override
            public void send(int partition, byte[] value) {
                var _ = producer.send(new ProducerRecord<>(TransactionLoad.TOPIC, partition, null, value));
            }

            @Override
            public void commit() {
                producer.commitTransaction();
            }

            @Override
            public void close() {
                producer.close();
            }
        };
    }

    @Override
    public long count(long expected) {
        Map<String, Object> settings =
                Map.of("bootstrap.servers", address, "isolation.level", "read_committed", "max.poll.records", 10_000);
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            List<TopicPartition> partitions = IntStream.range(0, LoadClient.PARTITIONS)
                    .mapToObj(partition -> new TopicPartition(TransactionLoad.TOPIC, partition))
                    .toList();
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            long found = 0;
            for (int more = 1; more > 0 || (found < expected && isBehind(consumer, partitions)); found += more) {
                more = consumer.poll(Duration.ofSeconds(1)).count();
            }
            return found;
        }
    }

    private static boolean isBehind(KafkaConsumer<?, ?> consumer, List<TopicPartition> partitions) {
        return consumer.endOffsets(partitions).entrySet().stream()
                .anyMatch(end -> consumer.position(end.getKey()) < end.getValue());
    }
}
