package io.millrace.tests.kafka;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Uses Kafka's Java client with default settings, and returns what it saw. It needs only that client, so it can be
 * loaded beside any release of it.
 */
public final class JavaClientTour implements BiFunction<String, Map<String, String>, List<String>> {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private String servers;
    private String topic;
    private String protocol;

    @Override
    public List<String> apply(String step, Map<String, String> settings) {
        servers = settings.get("servers");
        topic = settings.get("topic");
        protocol = settings.getOrDefault("protocol", "classic");
        try {
            return switch (step) {
                case "codecs" -> codecs();
                case "group" -> group();
                case "transactions" -> transactions(settings.get("output"));
                default -> throw new IllegalArgumentException(step);
            };
        } catch (InterruptedException | ExecutionException e) {
            throw new AssertionError(e);
        }
    }

    /** Writes 100 records with each codec, and reads them all. */
    private List<String> codecs() throws InterruptedException, ExecutionException {
        for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
            try (var producer = producer(Map.of("compression.type", codec))) {
                List<Future<RecordMetadata>> sent = new ArrayList<>();
                for (int i = 0; i < 100; i++) {
                    sent.add(producer.send(new ProducerRecord<>(topic, 0, codec, codec + " record " + i)));
                }
                for (Future<RecordMetadata> outcome : sent) {
                    outcome.get();
                }
            }
        }
        try (var consumer = consumer(Map.of())) {
            consumer.assign(List.of(new TopicPartition(topic, 0)));
            return pollUntil(consumer, seen -> seen.size() >= 500);
        }
    }

    /** One member reads and commits, and its successor goes on from there. */
    private List<String> group() throws InterruptedException, ExecutionException {
        List<String> seen = new ArrayList<>();
        try (var producer = producer(Map.of())) {
            for (String round : List.of("first", "second")) {
                for (int partition = 0; partition < 3; partition++) {
                    producer.send(new ProducerRecord<>(topic, partition, null, round + " " + partition))
                            .get();
                }
                try (var member = member()) {
                    seen.addAll(pollUntil(member, values -> values.size() >= 3).stream()
                            .sorted()
                            .toList());
                    member.commitSync();
                }
            }
        }
        return seen;
    }

    /** Aborts one transaction and commits the next, each with a record and the group's offset. */
    private List<String> transactions(String output) throws InterruptedException, ExecutionException {
        TopicPartition input = new TopicPartition(topic, 0);
        List<String> seen = new ArrayList<>();
        try (var producer = producer(Map.of("transactional.id", output));
                var member = member()) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(topic, 0, null, "input")).get();
            producer.commitTransaction();
            pollUntil(member, values -> !values.isEmpty());
            for (String fate : List.of("aborted", "committed")) {
                producer.beginTransaction();
                producer.send(new ProducerRecord<>(output, 0, null, fate)).get();
                producer.sendOffsetsToTransaction(Map.of(input, new OffsetAndMetadata(1)), member.groupMetadata());
                if (fate.equals("aborted")) {
                    producer.abortTransaction();
                } else {
                    producer.commitTransaction();
                }
                OffsetAndMetadata offset = member.committed(Set.of(input)).get(input);
                seen.add("offset " + (offset == null ? "none" : offset.offset()));
            }
        }
        for (String isolation : List.of("read_committed", "read_uncommitted")) {
            try (var consumer = consumer(Map.of("isolation.level", isolation))) {
                consumer.assign(List.of(new TopicPartition(output, 0)));
                seen.add(isolation + " " + pollUntil(consumer, values -> values.contains("committed")));
            }
        }
        return seen;
    }

    private KafkaConsumer<String, String> member() {
        var member = consumer(Map.of("group.id", topic, "group.protocol", protocol, "enable.auto.commit", "false"));
        member.subscribe(List.of(topic));
        return member;
    }

    private KafkaProducer<String, String> producer(Map<String, String> more) {
        return new KafkaProducer<>(settings(more), new StringSerializer(), new StringSerializer());
    }

    private KafkaConsumer<String, String> consumer(Map<String, String> more) {
        Map<String, Object> settings = settings(more);
        settings.put("auto.offset.reset", "earliest");
        // Closing waits for the fetch that is under way.
        settings.put("fetch.max.wait.ms", "50");
        return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    }

    private Map<String, Object> settings(Map<String, String> more) {
        Map<String, Object> settings = new HashMap<>(more);
        settings.put("bootstrap.servers", servers);
        return settings;
    }

    static List<String> pollUntil(KafkaConsumer<String, String> consumer, Predicate<List<String>> isEnough) {
        List<String> values = new ArrayList<>();
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (!isEnough.test(values)) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError("The consumer got no more than " + values.size() + " records");
            }
            for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) {
                values.add(record.value());
            }
        }
        return values;
    }
}
