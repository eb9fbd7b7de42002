package io.millrace.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.api.TransactionAction;
import io.millrace.client.ConsumerRecord;
import io.millrace.client.GroupConsumer;
import io.millrace.client.MillraceClient;
import io.millrace.client.NamedProducer;
import io.millrace.client.ProducerOptions;
import io.millrace.client.ProducerRecord;
import io.millrace.client.Reader;
import io.millrace.client.ReaderOptions;
import io.millrace.client.TransactionException;
import io.millrace.client.TransactionalProducer;
import io.millrace.v1.Group;
import io.millrace.v1.Isolation;
import io.millrace.v1.ListOffsetsRequest;
import io.millrace.v1.Position;
import io.millrace.v1.TopicSpec;
import io.millrace.v1.TransactionState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;

/** The Java client's transactions and the commands about them, on three brokers. Each test leaves the cluster whole. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class JavaTransactionsIT {
    private static final Duration POLL = Duration.ofMillis(50);
    private static final Duration LONG = Duration.ofMinutes(10);

    private final Cluster cluster = Cluster.start(3);
    private final MillraceClient client =
            MillraceClient.connect(cluster.broker(0).address());

    @AfterAll
    void stop() {
        client.close();
        cluster.close();
    }

    @Test
    void aNewInstanceFencesTheOldAndAbortsItsWork() {
        createTopics("fenced");
        TransactionalProducer old = producer("fenced", LONG);
        write(old, "fenced", "old");

        TransactionalProducer fresh = producer("fenced", LONG);
        write(fresh, "fenced", "new");
        fresh.commit();

        TransactionException failure = assertThrows(TransactionException.class, old::commit);
        assertThat(failure.action()).isEqualTo(TransactionAction.GIVE_UP);
        assertThat(read("fenced", Isolation.ISOLATION_READ_COMMITTED)).containsExactly("new");
        assertThat(read("fenced", Isolation.ISOLATION_READ_UNCOMMITTED)).containsExactly("old", "new");
    }

    @Test
    void aTransactionThatTimesOutIsAbortedAndItsProducerGoesOn() {
        createTopics("late");
        TransactionalProducer producer = producer("late", Duration.ofMillis(100));
        producer.send(record("late", "late"));
        Eventually.holds(
                () -> assertThat(client.admin().transactions().describe("late").getState())
                        .isEqualTo(TransactionState.TRANSACTION_STATE_ABORTED));

        assertThat(assertThrows(TransactionException.class, producer::commit).action())
                .isEqualTo(TransactionAction.ABORT);
        producer.abort();

        assertThat(read("late", Isolation.ISOLATION_READ_COMMITTED)).isEmpty();
    }

    @Test
    void anAbortTakesTheConsumerBackAndACommitMovesItsGroup() {
        createTopics("rewound", "rewound-out");
        TransactionalProducer producer = producer("rewound", LONG);
        write(producer, "rewound", "input");
        producer.commit();

        try (GroupConsumer consumer = client.consumer("rewound", "rewound")) {
            assertThat(pollOne(producer, consumer).offset()).isZero();
            write(producer, "rewound-out", "first");
            producer.abort();
            assertThat(pollOne(producer, consumer).offset()).isZero();
            write(producer, "rewound-out", "second");
            producer.commit();

            // The input ends in a marker, which the group must pass too.
            Eventually.holds(() -> {
                assertThat(producer.poll(consumer, POLL)).isEmpty();
                Group group = client.admin().groups().describe("rewound").getGroup();
                assertThat(group.hasLag() ? group.getLag() : -1).isZero();
            });
        }
        assertThat(read("rewound-out", Isolation.ISOLATION_READ_COMMITTED)).containsExactly("second");
    }

    @Test
    void openTransactionsOutliveTheirCoordinatorsAndLeaders() {
        createTopics("survivors");
        List<TransactionalProducer> producers = new ArrayList<>();
        List<String> written = new ArrayList<>();
        // So many names that every broker coordinates some.
        for (int index = 0; index < 12; index++) {
            producers.add(producer("survivor-" + index, LONG));
            written.add("before " + index);
            producers.getLast().send(record("survivors", written.getLast()).withPartition(index % 3));
        }
        Eventually.holds(
                () -> assertThat(client.listOffsets(endsOf("survivors")).getPartitionsList())
                        .allMatch(partition -> partition.getLatest() == 4));
        NamedProducer named = client.namedProducer("survivor");
        List<ProducerRecord> call = List.of(record("survivors", "named"));
        List<Position> positions = named.send(7, call);
        written.add("named");

        cluster.broker(1).kill();
        for (int index = 0; index < 12; index++) {
            written.add("after " + index);
            producers.get(index).send(record("survivors", written.getLast()).withPartition(index % 3));
            producers.get(index).commit();
        }

        assertThat(named.send(7, call)).isEqualTo(positions);
        assertThat(client.admin().transactions().describeProducer("survivor").getLastSequence())
                .isEqualTo(7);
        assertThat(read("survivors", Isolation.ISOLATION_READ_COMMITTED)).containsExactlyInAnyOrderElementsOf(written);
        cluster.broker(1).restart();
    }

    @Test
    void anOperatorFindsAndAbortsATransactionThatHoldsReadersUp() throws JsonProcessingException {
        String name = "stuck \u202e\"x\"";
        createTopics("held");
        TransactionalProducer producer = producer(name, LONG);
        write(producer, "held", "open");
        client.producer().send(record("held", "behind")).join();

        assertThat(millrace("consume", "held", "--until-end")).isEmpty();
        assertThat(millrace("consume", "held", "--until-end", "--isolation", "read-uncommitted"))
                .isEqualTo("open\nbehind\n");
        assertThat(millrace("transaction", "list", "--open"))
                .containsPattern("stuck .* Open ")
                .doesNotContain("\u202e");
        JsonNode described = new ObjectMapper().readTree(millrace("transaction", "describe", name, "-o", "json"));
        assertThat(described.get("name").asText()).isEqualTo(name);
        assertThat(described.at("/topics/0/topic").asText()).isEqualTo("held");
        assertThat(millrace("transaction", "abort", name))
                .endsWith(" aborted\n")
                .doesNotContain("\u202e");

        assertThat(assertThrows(TransactionException.class, producer::commit).action())
                .isEqualTo(TransactionAction.ABORT);
        producer.abort();
        write(producer, "held", "next");
        producer.commit();
        assertThat(read("held", Isolation.ISOLATION_READ_COMMITTED)).containsExactly("behind", "next");
    }

    private TransactionalProducer producer(String name, Duration timeout) {
        return client.transactionalProducer(
                name, timeout, ProducerOptions.builder().build());
    }

    private void createTopics(String... names) {
        for (String name : names) {
            client.admin()
                    .createTopic(
                            name,
                            TopicSpec.newBuilder()
                                    .setPartitions(3)
                                    .setReplicas(3)
                                    .build());
        }
    }

    private String millrace(Object... args) {
        return cluster.broker(0).millrace(args).run().succeeded().stdout();
    }

    /** Waits until no transaction is open in the topic, and reads all of it. */
    private List<String> read(String topic, Isolation isolation) {
        Eventually.holds(() -> assertThat(client.listOffsets(topic))
                .isEqualTo(client.listOffsets(endsOf(topic)).getPartitionsList()));
        List<String> values = new ArrayList<>();
        try (Reader reader = client.reader(
                topic, ReaderOptions.builder().isolation(isolation).build())) {
            Map<Integer, Long> ends = reader.highWatermarks();
            while (reader.positions().entrySet().stream()
                    .anyMatch(at -> at.getValue().offset() < ends.get(at.getKey()))) {
                reader.poll(POLL).forEach(record -> values.add(new String(record.value(), UTF_8)));
            }
        }
        return values;
    }

    private static ListOffsetsRequest endsOf(String topic) {
        return ListOffsetsRequest.newBuilder()
                .setTopic(topic)
                .setIsolation(Isolation.ISOLATION_READ_UNCOMMITTED)
                .build();
    }

    private static ConsumerRecord pollOne(TransactionalProducer producer, GroupConsumer consumer) {
        List<ConsumerRecord> records = producer.poll(consumer, LONG);
        assertThat(records).hasSize(1);
        return records.getFirst();
    }

    private static void write(TransactionalProducer producer, String topic, String value) {
        producer.send(record(topic, value)).toCompletableFuture().join();
    }

    private static ProducerRecord record(String topic, String value) {
        return ProducerRecord.of(topic, null, value.getBytes(UTF_8)).withPartition(0);
    }
}
