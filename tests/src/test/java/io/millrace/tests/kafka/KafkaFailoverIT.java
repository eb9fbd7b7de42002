package io.millrace.tests.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.Checkout;
import io.millrace.tests.Command;
import io.millrace.tests.Eventually;
import io.millrace.tests.RunningCommand;
import io.millrace.v1.PartitionDescription;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

class KafkaFailoverIT {
    private static final int RECORDS = 2_000;
    private static final int VICTIM = 1;

    @Test
    void bothClientsWriteAndReadEachRecordOnceThroughTheirLeadersDeath() throws Exception {
        String topic = KafkaDoor.topic(3);
        String pythons = KafkaDoor.topic(3);
        int partition = ledByTheVictim(topic);
        int pythonsPartition = ledByTheVictim(pythons);
        Map<String, Object> settings = Map.of("bootstrap.servers", KafkaDoor.bootstrap(), "auto.offset.reset", "none");
        List<String> values =
                IntStream.range(0, RECORDS).mapToObj(Integer::toString).toList();
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
                var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
                RunningCommand python = Command.of(Checkout.tool("librdkafka/bin/python"), KafkaClientsIT.PYTHON_TOUR)
                        .args("failover", KafkaDoor.bootstrap(), "classic", pythons, pythonsPartition)
                        .start()) {
            consumer.assign(List.of(new TopicPartition(topic, partition)));
            consumer.seek(new TopicPartition(topic, partition), 0);
            List<Future<RecordMetadata>> sent = new ArrayList<>();
            values.subList(0, 500)
                    .forEach(value -> sent.add(producer.send(new ProducerRecord<>(topic, partition, null, value))));
            List<String> seen = JavaClientTour.pollUntil(consumer, some -> !some.isEmpty());
            python.awaitCondition(
                    "librdkafka to be under way", () -> python.stderr().contains("under way"));

            for (String value : values.subList(500, RECORDS)) {
                sent.add(producer.send(new ProducerRecord<>(topic, partition, null, value)));
                if (value.equals("1500")) {
                    KafkaDoor.cluster().broker(VICTIM).kill();
                    python.closeStdin();
                }
            }

            for (int i = 0; i < RECORDS; i++) {
                assertThat(sent.get(i).get().offset()).isEqualTo(i);
            }
            int missing = RECORDS - seen.size();
            seen.addAll(JavaClientTour.pollUntil(consumer, rest -> rest.size() >= missing));
            assertThat(seen).isEqualTo(values);
            assertThat(python.await().succeeded().stdout()).isEqualTo("each once, in order\n");
            Eventually.holds(() -> assertThat(endOfFirstEpoch(topic, partition)).isBetween(1L, 1_501L));
        } finally {
            KafkaDoor.heal(topic);
        }
    }

    private static int ledByTheVictim(String topic) {
        return KafkaDoor.partitions(topic).stream()
                .filter(partition -> partition.getLeader() == VICTIM)
                .mapToInt(PartitionDescription::getPartition)
                .findFirst()
                .orElseThrow();
    }

    private static long endOfFirstEpoch(String topic, int partition) throws IOException {
        var request = new OffsetForLeaderEpochRequestData();
        request.topics()
                .add(new OffsetForLeaderTopic()
                        .setTopic(topic)
                        .setPartitions(List.of(new OffsetForLeaderPartition().setPartition(partition))));
        int leader = KafkaDoor.partitions(topic).get(partition).getLeader();
        try (var door = new RawConnection(KafkaDoor.cluster().broker(leader))) {
            return door.call(request, new OffsetForLeaderEpochResponseData(), 4)
                    .topics()
                    .find(topic)
                    .partitions()
                    .getFirst()
                    .endOffset();
        }
    }
}
