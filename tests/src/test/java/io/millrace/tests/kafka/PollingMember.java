package io.millrace.tests.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.Eventually;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A Kafka consumer that polls on a thread of its own, commits as it does by default, and notes what happens to it. */
final class PollingMember implements ConsumerRebalanceListener, AutoCloseable {
    final Set<Integer> owned = ConcurrentHashMap.newKeySet();
    final List<Integer> takenAway = new CopyOnWriteArrayList<>();
    final List<String> values = new CopyOnWriteArrayList<>();
    final CompletableFuture<Void> running;

    private volatile boolean closing;

    PollingMember(String group, Map<String, Object> settings, String topic) {
        this(group, settings, (consumer, listener) -> consumer.subscribe(List.of(topic), listener));
    }

    PollingMember(
            String group,
            Map<String, Object> settings,
            BiConsumer<KafkaConsumer<String, String>, ConsumerRebalanceListener> subscribe) {
        running = CompletableFuture.runAsync(
                () -> {
                    try (KafkaConsumer<String, String> consumer = consumer(group, settings)) {
                        subscribe.accept(consumer, this);
                        while (!closing) {
                            consumer.poll(Duration.ofMillis(50)).forEach(record -> values.add(record.value()));
                        }
                    }
                },
                work -> Thread.ofPlatform().daemon().start(work));
    }

    static KafkaConsumer<String, String> consumer(String group, Map<String, Object> settings) {
        Map<String, Object> all = new HashMap<>(settings);
        all.put("bootstrap.servers", KafkaDoor.bootstrap());
        all.put("group.id", group);
        all.put("auto.offset.reset", "earliest");
        all.put("fetch.max.wait.ms", 50);
        if (!"consumer".equals(settings.get("group.protocol"))) {
            all.put("heartbeat.interval.ms", 100);
        }
        return new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
    }

    void awaitOwning(int partitions) {
        Eventually.holds(() -> {
            running.getNow(null);
            assertThat(owned).hasSize(partitions);
        });
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        partitions.forEach(partition -> owned.add(partition.partition()));
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        for (TopicPartition partition : partitions) {
            takenAway.add(partition.partition());
            owned.remove(partition.partition());
        }
    }

    /** Throws what ended the consumer, if anything did. */
    void stop() {
        closing = true;
        running.join();
    }

    @Override
    public void close() {
        closing = true;
        running.exceptionally(_ -> null).join();
    }
}
