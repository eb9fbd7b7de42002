package io.millrace.broker.kafka.admin;

import io.millrace.api.KafkaConfigs.ValueType;
import io.millrace.api.SpecFields;
import io.millrace.api.Text;
import io.millrace.v1.Cleanup;
import io.millrace.v1.Durability;
import io.millrace.v1.TimestampType;
import io.millrace.v1.TopicSpec;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;
import java.util.function.ObjLongConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One of Kafka's topic configs that stands for a field of a topic's spec. This checks a value's form; its range is the
 * controller's to check.
 *
 * @param brokerName the broker config that gives its default in Kafka, or empty
 * @param field as the Topic resource and the core's errors spell it
 * @param protoField as TopicSpec does
 * @param getter gives null where the spec does not set the field
 * @param setter throws an {@link IllegalArgumentException} that ends the sentence "it must be"
 */
record MappedConfig(
        String name,
        String brokerName,
        String field,
        String protoField,
        ValueType type,
        Function<TopicSpec, @Nullable Object> getter,
        BiConsumer<TopicSpec.Builder, String> setter) {
    static final List<MappedConfig> ALL = List.of(
            new MappedConfig(
                    "cleanup.policy",
                    "log.cleanup.policy",
                    "cleanup",
                    "cleanup",
                    ValueType.LIST,
                    spec -> spec.getCleanupCount() > 0 ? spell(spec.getCleanupList()) : null,
                    MappedConfig::setCleanup),
            new MappedConfig(
                    "retention.ms",
                    "log.retention.ms",
                    "retention.time",
                    "retention.time_ms",
                    ValueType.LONG,
                    spec -> given(
                            spec.getRetention().hasTimeMs(), spec.getRetention().getTimeMs()),
                    longs((spec, ms) -> spec.getRetentionBuilder().setTimeMs(aboveZero(ms)))),
            new MappedConfig(
                    "retention.bytes",
                    "log.retention.bytes",
                    "retention.bytes",
                    "retention.bytes",
                    ValueType.LONG,
                    spec -> given(
                            spec.getRetention().hasBytes(), spec.getRetention().getBytes()),
                    longs((spec, bytes) ->
                            spec.getRetentionBuilder().setBytes(aboveZero(Math.max(bytes, SpecFields.UNLIMITED))))),
            new MappedConfig(
                    "segment.ms",
                    "log.roll.ms",
                    "segment.time",
                    "segment.time_ms",
                    ValueType.LONG,
                    spec -> given(
                            spec.getSegment().hasTimeMs(), spec.getSegment().getTimeMs()),
                    longs((spec, ms) -> spec.getSegmentBuilder().setTimeMs(ms))),
            new MappedConfig(
                    "segment.bytes",
                    "log.segment.bytes",
                    "segment.bytes",
                    "segment.bytes",
                    ValueType.INT,
                    spec -> given(
                            spec.getSegment().hasBytes(), spec.getSegment().getBytes()),
                    ints((spec, bytes) -> spec.getSegmentBuilder().setBytes(bytes))),
            new MappedConfig(
                    "delete.retention.ms",
                    "log.cleaner.delete.retention.ms",
                    "compaction.tombstoneRetention",
                    "compaction.tombstone_retention_ms",
                    ValueType.LONG,
                    spec -> given(
                            spec.getCompaction().hasTombstoneRetentionMs(),
                            spec.getCompaction().getTombstoneRetentionMs()),
                    longs((spec, ms) -> spec.getCompactionBuilder().setTombstoneRetentionMs(ms))),
            new MappedConfig(
                    "min.compaction.lag.ms",
                    "log.cleaner.min.compaction.lag.ms",
                    "compaction.minLag",
                    "compaction.min_lag_ms",
                    ValueType.LONG,
                    spec -> given(
                            spec.getCompaction().hasMinLagMs(),
                            spec.getCompaction().getMinLagMs()),
                    longs((spec, ms) -> spec.getCompactionBuilder().setMinLagMs(ms))),
            new MappedConfig(
                    "max.compaction.lag.ms",
                    "log.cleaner.max.compaction.lag.ms",
                    "compaction.maxLag",
                    "compaction.max_lag_ms",
                    ValueType.LONG,
                    spec -> given(
                            spec.getCompaction().hasMaxLagMs(),
                            spec.getCompaction().getMaxLagMs()),
                    longs((spec, ms) -> spec.getCompactionBuilder().setMaxLagMs(ms))),
            new MappedConfig(
                    "remote.storage.enable",
                    "",
                    "tiering.enabled",
                    "tiering.enabled",
                    ValueType.BOOLEAN,
                    spec -> given(
                            spec.getTiering().hasEnabled(), spec.getTiering().getEnabled()),
                    (spec, text) -> spec.getTieringBuilder().setEnabled(truth(text))),
            new MappedConfig(
                    "local.retention.ms",
                    "log.local.retention.ms",
                    "tiering.localRetention.time",
                    "tiering.local_retention.time_ms",
                    ValueType.LONG,
                    spec -> given(
                            spec.getTiering().getLocalRetention().hasTimeMs(),
                            spec.getTiering().getLocalRetention().getTimeMs()),
                    longs((spec, ms) ->
                            spec.getTieringBuilder().getLocalRetentionBuilder().setTimeMs(local(ms)))),
            new MappedConfig(
                    "local.retention.bytes",
                    "log.local.retention.bytes",
                    "tiering.localRetention.bytes",
                    "tiering.local_retention.bytes",
                    ValueType.LONG,
                    spec -> given(
                            spec.getTiering().getLocalRetention().hasBytes(),
                            spec.getTiering().getLocalRetention().getBytes()),
                    longs((spec, bytes) ->
                            spec.getTieringBuilder().getLocalRetentionBuilder().setBytes(local(bytes)))),
            new MappedConfig(
                    "flush.messages",
                    "log.flush.interval.messages",
                    "durability",
                    "durability",
                    ValueType.LONG,
                    spec -> given(
                            spec.hasDurability(),
                            spec.getDurability() == Durability.DURABILITY_FSYNC ? 1 : Long.MAX_VALUE),
                    longs(MappedConfig::setDurability)),
            new MappedConfig(
                    "message.timestamp.type",
                    "log.message.timestamp.type",
                    "timestampType",
                    "timestamp_type",
                    ValueType.STRING,
                    spec -> given(spec.hasTimestampType(), SpecFields.spell(spec.getTimestampType())),
                    (spec, text) -> spec.setTimestampType(timestampType(text))),
            new MappedConfig(
                    "max.message.bytes",
                    "message.max.bytes",
                    "maxBatchBytes",
                    "max_batch_bytes",
                    ValueType.INT,
                    spec -> given(spec.hasMaxBatchBytes(), spec.getMaxBatchBytes()),
                    ints(TopicSpec.Builder::setMaxBatchBytes)),
            new MappedConfig(
                    "min.insync.replicas",
                    "min.insync.replicas",
                    "minInSyncReplicas",
                    "min_in_sync_replicas",
                    ValueType.INT,
                    spec -> given(spec.hasMinInSyncReplicas(), spec.getMinInSyncReplicas()),
                    ints(TopicSpec.Builder::setMinInSyncReplicas)),
            new MappedConfig(
                    "unclean.leader.election.enable",
                    "unclean.leader.election.enable",
                    "uncleanLeaderElection",
                    "unclean_leader_election",
                    ValueType.BOOLEAN,
                    spec -> given(spec.hasUncleanLeaderElection(), spec.getUncleanLeaderElection()),
                    (spec, text) -> spec.setUncleanLeaderElection(truth(text))));

    private static @Nullable Object given(boolean isSet, Object value) {
        return isSet ? value : null;
    }

    private static String spell(List<Cleanup> cleanup) {
        return cleanup.stream()
                .map(policy -> SpecFields.spell(policy).toLowerCase(Locale.ROOT))
                .collect(Collectors.joining(","));
    }

    private static void setCleanup(TopicSpec.Builder spec, String text) {
        spec.clearCleanup();
        if (text.isEmpty()) {
            throw new IllegalArgumentException("delete, compact or both; retention.ms=-1 keeps every record");
        }
        for (String policy : TopicConfigs.items(text)) {
            spec.addCleanup(
                    switch (policy) {
                        case "delete" -> Cleanup.CLEANUP_DELETE;
                        case "compact" -> Cleanup.CLEANUP_COMPACT;
                        default ->
                            throw new IllegalArgumentException("delete, compact or both, not " + Text.quote(policy));
                    });
        }
    }

    private static void setDurability(TopicSpec.Builder spec, long messages) {
        if (messages != 1 && messages != Long.MAX_VALUE) {
            throw new IllegalArgumentException("1, which syncs every write, or " + Long.MAX_VALUE);
        }
        spec.setDurability(messages == 1 ? Durability.DURABILITY_FSYNC : Durability.DURABILITY_REPLICATED);
    }

    private static TimestampType timestampType(String text) {
        return switch (text) {
            case "CreateTime" -> TimestampType.TIMESTAMP_TYPE_CREATE_TIME;
            case "LogAppendTime" -> TimestampType.TIMESTAMP_TYPE_LOG_APPEND_TIME;
            default -> throw new IllegalArgumentException("CreateTime or LogAppendTime");
        };
    }

    /** Kafka's -2 means as long as the whole retention, which no local limit comes to as well. */
    private static long local(long limit) {
        return limit == -2 ? SpecFields.UNLIMITED : aboveZero(limit);
    }

    /** Zero is how Kafka's users empty a topic, and one does that too. */
    private static long aboveZero(long limit) {
        return limit == 0 ? 1 : limit;
    }

    private static boolean truth(String text) {
        if (!text.matches("(?i)true|false")) {
            throw new IllegalArgumentException("true or false");
        }
        return Boolean.parseBoolean(text);
    }

    private static BiConsumer<TopicSpec.Builder, String> longs(ObjLongConsumer<TopicSpec.Builder> setter) {
        return (spec, text) -> setter.accept(spec, Long.parseLong(text));
    }

    private static BiConsumer<TopicSpec.Builder, String> ints(ObjIntConsumer<TopicSpec.Builder> setter) {
        return (spec, text) -> setter.accept(spec, Integer.parseInt(text));
    }
}
