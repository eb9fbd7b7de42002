package io.millrace.tests;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.client.ConsumerOptions;
import io.millrace.client.ConsumerRecord;
import io.millrace.client.GroupConsumer;
import io.millrace.client.LeasedRecord;
import io.millrace.client.MillraceClient;
import io.millrace.client.Producer;
import io.millrace.client.ProducerRecord;
import io.millrace.client.QueueWorker;
import io.millrace.client.WorkerOptions;
import io.millrace.v1.Assignor;
import io.millrace.v1.GroupPartition;
import io.millrace.v1.TopicSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Options of the Java consumer and worker that take effect at the broker. */
@Timeout(120)
class ClientOptionsIT {
    private static final Duration ENDLESS = Duration.ofDays(1);

    @AutoClose
    private final MillraceClient client =
            MillraceClient.connect(SharedServer.process().address());

    private final Producer producer = client.producer();
    private final String name = "options-" + UUID.randomUUID();

    @ParameterizedTest
    @CsvSource({"ASSIGNOR_RANGE, 1", "ASSIGNOR_ROUND_ROBIN, 2"})
    void theAssignorSharesThePartitionsOut(Assignor assignor, int step) {
        create(name, 4);
        ConsumerOptions options =
                ConsumerOptions.builder().topics(name).assignor(assignor).build();
        List<GroupConsumer> members = List.of(client.consumer(name, options), client.consumer(name, options));

        Eventually.holds(() -> {
            members.forEach(member -> member.poll(Duration.ZERO));
            assertThat(client.admin().groups().describe(name).getPartitionsList().stream()
                            .filter(partition -> !partition.getMemberId().isEmpty())
                            .collect(groupingBy(
                                    GroupPartition::getMemberId, mapping(GroupPartition::getPartition, toList())))
                            .values())
                    .containsExactlyInAnyOrder(List.of(0, step), List.of(3 - step, 3));
        });
        assertThat(client.admin().groups().describe(name).getGroup().getAssignor())
                .isEqualTo(assignor);
    }

    @Test
    @Timeout(25) // The default would hold the partition for 30 s.
    void aPartitionWaitsOnlyTheDrainTimeoutForAMemberThatAcknowledgesNothing() {
        create(name, 2);
        write(name, 0, 1);
        write(name, 1, 1);
        ConsumerOptions options = ConsumerOptions.builder()
                .topics(name)
                .drainTimeout(Duration.ofMillis(100))
                .build();
        GroupConsumer stuck = client.consumer(name, options);
        assertThat(take(stuck::poll, 2)).hasSize(2);

        assertThat(take(client.consumer(name, options)::poll, 1))
                .map(ConsumerRecord::offset)
                .containsExactly(0L);
    }

    @Test
    void aWorkersPatternMatchesWholeNamesNowAndLater() {
        for (String topic : List.of(name + "-1-not", name + "-1")) {
            create(topic, 1);
            write(topic, 0, 1);
        }
        QueueWorker worker = client.worker(
                name,
                WorkerOptions.builder()
                        .maxHeldRecords(10)
                        .topicPattern(name + "-\\d")
                        .build());
        assertThat(take(worker::poll, 1)).map(LeasedRecord::topic).containsExactly(name + "-1");

        create(name + "-2", 1);
        write(name + "-2", 0, 1);

        assertThat(take(worker::poll, 1)).map(LeasedRecord::topic).containsExactly(name + "-2");
    }

    @Test
    void aWorkerThatHoldsItsMostBytesGetsMoreOnlyBySettling() {
        create(name, 1);
        QueueWorker full = client.worker(
                name,
                WorkerOptions.builder()
                        .topics(name)
                        .maxHeldRecords(10)
                        .maxHeldBytes(1_000)
                        .build());
        write(name, 0, 2_000);
        LeasedRecord held = take(full::poll, 1).getFirst();

        write(name, 0, 2_000);
        assertThat(full.poll(Duration.ofMillis(300))).isEmpty();

        assertThat(held.accept().join()).isEqualTo(LeasedRecord.Outcome.CONFIRMED);
        assertThat(take(full::poll, 1)).map(LeasedRecord::offset).containsExactly(1L);
    }

    private void create(String topic, int partitions) {
        client.admin()
                .createTopic(
                        topic, TopicSpec.newBuilder().setPartitions(partitions).build());
    }

    private void write(String topic, int partition, int bytes) {
        producer.send(ProducerRecord.of(topic, null, new byte[bytes]).withPartition(partition))
                .join();
    }

    private static <T> List<T> take(Function<Duration, List<T>> poll, int count) {
        List<T> records = new ArrayList<>();
        while (records.size() < count) {
            records.addAll(poll.apply(ENDLESS));
        }
        return records;
    }
}
