package io.millrace.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.v1.FieldChange;
import io.millrace.v1.TopicSpec;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TopicSettingsTest {
    private static final long DAY_MS = 86_400_000;

    private final ScriptedCluster cluster = new ScriptedCluster(1);

    @Test
    void aResetReturnsOnlyItsFieldsToTheirDefaults() {
        cluster.apply("t", spec -> {
            spec.getRetentionBuilder().setTimeMs(5).setBytes(6);
            spec.getTieringBuilder().getLocalRetentionBuilder().setBytes(7);
            spec.putKafkaConfigs("preallocate", "true").putKafkaConfigs("segment.jitter.ms", "8");
        });

        assertThat(reset("retention.time_ms", "tiering.local_retention.bytes", "kafka_configs.preallocate"))
                .extracting(change -> change.getField() + "=" + change.getAfter())
                .containsExactly(
                        "retention.time=7d", "tiering.localRetention.bytes=unlimited", "kafkaConfigs.preallocate=");
        TopicSpec.Builder left = TopicSpec.newBuilder().putKafkaConfigs("segment.jitter.ms", "8");
        left.getRetentionBuilder().setBytes(6);
        assertThat(cluster.topic().record().getWanted()).isEqualTo(left.build());
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "partitions", "replicas", "retention.time", "retention.", "cleanup.x", "durability.x"})
    void aResetOfNoSuchFieldIsRefused(String path) {
        cluster.apply("t", _ -> {});

        assertThatThrownBy(() -> reset(path)).hasMessageContainingAll("reset_fields", path);
    }

    @ParameterizedTest
    @CsvSource({
        "compression.type, lz4, stored as they were sent",
        "retention.ms, 5, field of its own",
        "min.cleanable.dirty.ratio, 1.5, 0 to 1",
        "segment.jitter.ms, soon, a whole number"
    })
    void aKafkaConfigThatWouldMisleadIsRefused(String name, String value, String reason) {
        assertThatThrownBy(() -> cluster.apply("t", spec -> spec.putKafkaConfigs(name, value)))
                .hasMessageContainingAll(name, reason);
    }

    @Test
    void onlyTheDefaultMaxLagFollowsMinLag() {
        cluster.apply("t", spec -> spec.getCompactionBuilder().setMinLagMs(30 * DAY_MS));
        assertThat(cluster.topic().spec().getCompaction().getMaxLagMs()).isEqualTo(30 * DAY_MS);

        assertThatThrownBy(() -> cluster.apply(
                        "t",
                        spec -> spec.getCompactionBuilder()
                                .setMinLagMs(30 * DAY_MS)
                                .setMaxLagMs(7 * DAY_MS)))
                .hasMessageContaining("compaction.maxLag");
    }

    private List<FieldChange> reset(String... paths) {
        return cluster.change(
                        request -> request.getAlterTopicBuilder().setName("t").addAllResetFields(List.of(paths)))
                .getTopicChange()
                .getChangesList();
    }
}
