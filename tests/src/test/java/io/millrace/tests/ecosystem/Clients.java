package io.millrace.tests.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.Eventually;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Kafka's clients of one cluster, with which a test feeds a program and looks at what it wrote. */
final class Clients implements AutoCloseable {
    private final String bootstrap;
    private final Admin admin;
    private final KafkaProducer<String, String> producer;

    Clients(String bootstrap) {
        this.bootstrap = bootstrap;
        Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap);
        admin = Admin.create(settings);
        producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    Admin admin() {
        return admin;
    }

    void create(NewTopic... topics) {
        get(admin.createTopics(List.of(topics)).all());
    }

    void send(List<ProducerRecord<String, String>> records) {
        records.stream().map(producer::send).toList().forEach(Clients::get);
    }

    /** Follows the committed records of a topic from its start, once it exists. */
    Reader read(String topic) {
        var consumer = new KafkaConsumer<>(
                Map.of(
                        "bootstrap.servers", bootstrap,
                        "isolation.level", "read_committed",
                        "auto.offset.reset", "earliest"),
                new StringDeserializer(),
                new StringDeserializer());
        Eventually.holds(() -> assertThat(consumer.partitionsFor(topic)).isNotEmpty());
        consumer.assign(consumer.partitionsFor(topic).stream()
                .map(partition -> new TopicPartition(topic, partition.partition()))
                .toList());
        return new Reader(consumer, new ArrayList<>());
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
        admin.close(Duration.ZERO);
    }

    static <T> T get(Future<T> future) {
        try {
            return future.get();
        } catch (ExecutionException | InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    record Reader(KafkaConsumer<String, String> consumer, List<ConsumerRecord<String, String>> seen)
            implements AutoCloseable {
        /** Returns all records so far. */
        List<ConsumerRecord<String, String>> poll() {
            consumer.poll(Duration.ofMillis(50)).forEach(seen::add);
            return seen;
        }

        List<String> values() {
            return poll().stream().map(ConsumerRecord::value).toList();
        }

        @Override
        public void close() {
            consumer.close();
        }
    }
}
