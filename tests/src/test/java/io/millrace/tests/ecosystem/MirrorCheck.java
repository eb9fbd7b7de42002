package io.millrace.tests.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.bench.KafkaDeployment;
import io.millrace.tests.Cluster;
import io.millrace.tests.Eventually;
import io.millrace.tests.RunningCommand;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.Test;

/** MirrorMaker 2, with the example's settings, moves a topic and a group from a real Kafka. */
class MirrorCheck {
    private static final TopicPartition FIRST = new TopicPartition("orders", 0);
    private static final ConfigResource CONFIGS = new ConfigResource(ConfigResource.Type.TOPIC, "orders");

    @Test
    void aGroupGoesOnThroughTheOtherDoorWhereItStoppedInKafka() throws IOException {
        try (KafkaDeployment kafka = Programs.startKafka();
                Cluster cluster = Cluster.start(3);
                var source = new Clients(kafka.address());
                var target = new Clients(cluster.kafkaAddresses())) {
            source.create(new NewTopic("orders", 2, (short) 1)
                    .configs(Map.of("retention.ms", "86400000", "segment.jitter.ms", "7")));
            source.send(orders(0, 100));
            // So that offsets differ between the clusters.
            Clients.get(source.admin()
                    .deleteRecords(Map.of(FIRST, RecordsToDelete.beforeOffset(20)))
                    .all());
            Clients.get(source.admin()
                    .alterConsumerGroupOffsets("billing", Map.of(FIRST, new OffsetAndMetadata(100)))
                    .all());
            Path settings = Programs.properties(
                    "mirror.properties",
                    "kafka.bootstrap.servers=" + kafka.address(),
                    "millrace.bootstrap.servers=" + cluster.kafkaAddresses(),
                    "refresh.topics.interval.seconds=2",
                    "sync.topic.configs.interval.seconds=2");

            try (RunningCommand mirror = Programs.java("connect")
                    .args("org.apache.kafka.connect.mirror.MirrorMaker", settings)
                    .start()) {
                mirror.awaitCondition("the group's position", () -> position(target) == 80);
                source.send(orders(100, 110));
                // MirrorMaker can miss a topic that it has just created, and syncs its configs only once it finds
                // another.
                source.create(new NewTopic("refunds", 1, (short) 1));
                var longer = new AlterConfigOp(new ConfigEntry("retention.ms", "172800000"), AlterConfigOp.OpType.SET);
                Clients.get(source.admin()
                        .incrementalAlterConfigs(Map.of(CONFIGS, List.of(longer)))
                        .all());

                target.read("refunds").close();
                try (Clients.Reader copy = target.read("orders")) {
                    mirror.awaitCondition("the records", () -> copy.values().size() >= 90);
                    assertThat(copy.values()).isEqualTo(values(20, 110));
                    assertThat(copy.consumer().assignment()).hasSize(2);
                }
                Eventually.holds(() -> assertThat(Clients.get(target.admin()
                                        .describeConfigs(List.of(CONFIGS))
                                        .all())
                                .get(CONFIGS)
                                .entries())
                        .filteredOn(config -> !config.isDefault())
                        .extracting(config -> config.name() + "=" + config.value())
                        .containsExactlyInAnyOrder("retention.ms=172800000", "segment.jitter.ms=7"));
            }

            assertThat(cluster.broker(0)
                            .millrace("consume", "orders", "--group", "billing", "--until-end")
                            .run()
                            .succeeded()
                            .stdout()
                            .lines())
                    .isEqualTo(values(100, 110));
        }
    }

    private static long position(Clients clients) {
        OffsetAndMetadata offset = Clients.get(
                        clients.admin().listConsumerGroupOffsets("billing").partitionsToOffsetAndMetadata())
                .get(FIRST);
        return offset == null ? -1 : offset.offset();
    }

    private static List<String> values(int from, int to) {
        return IntStream.range(from, to).mapToObj(number -> "order " + number).toList();
    }

    private static List<ProducerRecord<String, String>> orders(int from, int to) {
        return values(from, to).stream()
                .map(value -> new ProducerRecord<>("orders", 0, "key", value))
                .toList();
    }
}
