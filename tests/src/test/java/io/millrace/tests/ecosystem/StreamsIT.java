package io.millrace.tests.ecosystem;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.Cluster;
import io.millrace.tests.RunningCommand;
import io.millrace.tests.Scratch;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

/** The example's application counts every order once, while a broker dies and then the application itself. */
class StreamsIT {
    private static final int CUSTOMERS = 30;
    private static final int REGIONS = 7;

    private final Instant start = Instant.now().truncatedTo(ChronoUnit.MINUTES).minus(10, ChronoUnit.MINUTES);
    private final Random random = new Random(1);

    // Without a cache every order gives one update, so a window's counts must be exactly 1, 2, 3 and so on.
    private final Map<String, List<String>> expected = new HashMap<>();
    private int orders;

    @Test
    void countsAreExactThroughABrokersDeathAndARestore() {
        try (Cluster cluster = Cluster.start(3);
                var clients = new Clients(cluster.kafkaAddresses())) {
            clients.create(topic("customers"), topic("purchases"), topic("orders-by-region"));
            clients.send(IntStream.range(0, CUSTOMERS)
                    .mapToObj(id ->
                            new ProducerRecord<>("customers", null, start.toEpochMilli() - 1, "c" + id, region(id)))
                    .toList());
            try (Clients.Reader results = clients.read("orders-by-region")) {
                try (RunningCommand application = startApplication(cluster)) {
                    orderUntilCounted(clients, application, results);
                    int coordinator = transactionCoordinator(clients);
                    order(clients, 300);
                    cluster.broker(coordinator).kill();
                    orderUntilCounted(clients, application, results);
                    // These are under way when the application is killed.
                    order(clients, 300);
                }
                try (RunningCommand successor = startApplication(cluster)) {
                    orderUntilCounted(clients, successor, results);
                    successor.awaitCondition(
                            "the last counts", () -> results.poll().size() >= orders);

                    assertThat(successor.stdout())
                            .containsPattern("restored [1-9][0-9]* records from region-counter-counts-changelog")
                            .containsPattern("restored [1-9][0-9]* records from region-counter-regions-changelog");
                }
                assertThat(results.poll().stream()
                                .collect(groupingBy(ConsumerRecord::key, mapping(ConsumerRecord::value, toList()))))
                        .isEqualTo(expected);
            }
        }
    }

    private void orderUntilCounted(Clients clients, RunningCommand application, Clients.Reader results) {
        order(clients, 300);
        application.awaitCondition(orders + " counts", () -> results.poll().size() >= orders);
    }

    private void order(Clients clients, int count) {
        List<ProducerRecord<String, String>> records = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int customer = random.nextInt(CUSTOMERS);
            Instant time = start.plusMillis(200L * orders++);
            records.add(new ProducerRecord<>("purchases", null, time.toEpochMilli(), "o" + orders, "c" + customer));
            List<String> counts = expected.computeIfAbsent(
                    region(customer) + " " + time.truncatedTo(ChronoUnit.MINUTES), _ -> new ArrayList<>());
            counts.add(Integer.toString(counts.size() + 1));
        }
        clients.send(records);
    }

    /** Each run has an empty state directory. As a static member it takes over without waiting for a session to end. */
    private static RunningCommand startApplication(Cluster cluster) {
        return Programs.java("ecosystem")
                .args("examples/kafka/OrdersByRegion.java", "bootstrap.servers=" + cluster.kafkaAddresses())
                .args("state.dir=" + Scratch.directory("state"), "group.instance.id=only")
                .args("statestore.cache.max.bytes=0", "max.task.idle.ms=0", "producer.transaction.timeout.ms=5000")
                .start();
    }

    private static int transactionCoordinator(Clients clients) {
        return Clients.get(clients.admin().listTransactions().allByBrokerId()).entrySet().stream()
                .filter(broker -> !broker.getValue().isEmpty())
                .findFirst()
                .orElseThrow()
                .getKey();
    }

    private static String region(int customer) {
        return "r" + customer % REGIONS;
    }

    private static NewTopic topic(String name) {
        return new NewTopic(name, Optional.of(3), Optional.empty());
    }
}
