package io.millrace.tests.kafka;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.function.BiFunction;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Has transactions cut short in each way, and tells what their producers saw. It uses only what kafka-clients 3 and 4
 * share, so that either can load it. It takes the servers and a topic, whose name also serves as group and producer.
 */
public final class FencingTour implements BiFunction<String, String, List<String>> {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    private final List<String> seen = new ArrayList<>();
    private String servers = "";
    private String name = "";

    @Override
    public List<String> apply(String servers, String topic) {
        this.servers = servers;
        name = topic;
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", servers));
                KafkaConsumer<String, String> consumer = consumer()) {
            takeOver(admin);
            timeOut(admin, consumer);
            commitAsFormerMember(consumer);
            return seen;
        } catch (ExecutionException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private void takeOver(Admin admin) throws ExecutionException, InterruptedException {
        try (KafkaProducer<String, String> zombie = begin(PATIENCE, "zombie")) {
            TransactionDescription open = describe(admin);
            seen.add(open.state() + " in " + open.topicPartitions().size());
            seen.add("listed "
                    + admin.listTransactions().all().get().stream()
                            .filter(listed -> listed.transactionalId().equals(name))
                            .count());
            try (KafkaProducer<String, String> successor = begin(PATIENCE, "successor")) {
                attempt("zombie", zombie::commitTransaction);
                int epoch = describe(admin).producerEpoch();
                successor.commitTransaction();
                seen.add("epochs used " + (describe(admin).producerEpoch() - epoch));
            }
        }
    }

    private void timeOut(Admin admin, KafkaConsumer<String, String> consumer)
            throws ExecutionException, InterruptedException {
        try (KafkaProducer<String, String> slow = producer(Duration.ofMillis(500))) {
            slow.beginTransaction();
            try {
                slow.sendOffsetsToTransaction(offset(7), consumer.groupMetadata());
            } catch (KafkaException alreadyOver) {
                // On a slow machine. The commit then fails for the same reason.
            }
            // This waits while the offset is pending.
            seen.add("offset " + consumer.committed(offset(7).keySet()).values());
            await(() -> describe(admin).state() == TransactionState.COMPLETE_ABORT);
            attempt("slow", slow::commitTransaction);
        }
    }

    private void commitAsFormerMember(KafkaConsumer<String, String> consumer)
            throws ExecutionException, InterruptedException {
        List<String> values = new ArrayList<>();
        consumer.subscribe(List.of(name));
        await(() -> {
            consumer.poll(Duration.ofMillis(50)).forEach(record -> values.add(record.value()));
            return !values.isEmpty();
        });
        seen.add("read " + values);
        ConsumerGroupMetadata member = consumer.groupMetadata();
        try (KafkaProducer<String, String> producer = begin(PATIENCE, "member")) {
            producer.sendOffsetsToTransaction(offset(1), member);
            producer.commitTransaction();
            consumer.unsubscribe();
            seen.add("offset " + committed(consumer));
            producer.beginTransaction();
            attempt("former member", () -> producer.sendOffsetsToTransaction(offset(2), member));
            producer.abortTransaction();
            seen.add("offset " + committed(consumer));
        }
    }

    private interface Condition {
        boolean holds() throws ExecutionException, InterruptedException;
    }

    private static void await(Condition condition) throws ExecutionException, InterruptedException {
        long endNanos = System.nanoTime() + PATIENCE.toNanos();
        while (!condition.holds() && System.nanoTime() - endNanos < 0) {
            Thread.sleep(20);
        }
    }

    private void attempt(String who, Runnable call) {
        try {
            call.run();
            seen.add(who + " succeeded");
        } catch (KafkaException e) {
            // Which of the two a client throws depends on the call that told it.
            seen.add(who + " " + e.getClass().getSimpleName().replace("InvalidProducerEpoch", "ProducerFenced"));
        }
    }

    private TransactionDescription describe(Admin admin) throws ExecutionException, InterruptedException {
        return admin.describeTransactions(List.of(name)).description(name).get();
    }

    private long committed(KafkaConsumer<String, String> consumer) {
        return consumer.committed(offset(0).keySet()).values().iterator().next().offset();
    }

    private Map<TopicPartition, OffsetAndMetadata> offset(long offset) {
        return Map.of(new TopicPartition(name, 0), new OffsetAndMetadata(offset));
    }

    private KafkaProducer<String, String> begin(Duration timeout, String value)
            throws ExecutionException, InterruptedException {
        KafkaProducer<String, String> producer = producer(timeout);
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(name, value)).get();
        return producer;
    }

    private KafkaProducer<String, String> producer(Duration timeout) {
        Map<String, Object> settings =
                Map.of("bootstrap.servers", servers, "transactional.id", name, "transaction.timeout.ms", (int)
                        timeout.toMillis());
        var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        producer.initTransactions();
        return producer;
    }

    private KafkaConsumer<String, String> consumer() {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                servers,
                "group.id",
                name,
                "enable.auto.commit",
                false,
                "auto.offset.reset",
                "earliest",
                "fetch.max.wait.ms",
                50,
                "isolation.level",
                "read_committed");
        return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    }
}
