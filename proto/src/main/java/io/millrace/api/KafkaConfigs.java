package io.millrace.api;

import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Kafka's topic configs that have no field in a topic's spec, and the values that promise nothing that is not done. */
public final class KafkaConfigs {
    /** Where the Topic resource holds them. */
    public static final String FIELD = "kafkaConfigs";

    private static final int MAX_VALUE_LENGTH = 4_096;
    private static final long NO_LIMIT = Long.MAX_VALUE;
    private static final String NO_TIME_CHECK = "records with any timestamp are accepted";

    /** Kafka's types of values. */
    public enum ValueType {
        BOOLEAN,
        STRING,
        INT,
        LONG,
        DOUBLE,
        LIST
    }

    /**
     * One config.
     *
     * @param fallback what is read back while it is not set; empty for a config that only earlier Kafkas have
     * @param rule ends the sentence "it must be"
     */
    public record Config(
            String name, ValueType type, Optional<String> fallback, Predicate<String> accepts, String rule) {
        private Config retired() {
            return new Config(name, type, Optional.empty(), accepts, rule);
        }

        private Config because(String reason) {
            return new Config(name, type, fallback, accepts, rule + ", since " + reason);
        }
    }

    /** All that may be set. */
    public static final List<Config> ALL = List.of(
            whole("compression.gzip.level", ValueType.INT, -1, -1, 9),
            whole("compression.lz4.level", ValueType.INT, 9, 1, 17),
            whole("compression.zstd.level", ValueType.INT, 3, -131_072, 22),
            whole("file.delete.delay.ms", ValueType.LONG, 60_000, 0, NO_LIMIT),
            replicas("follower.replication.throttled.replicas"),
            whole("index.interval.bytes", ValueType.INT, 4_096, 0, Integer.MAX_VALUE),
            replicas("leader.replication.throttled.replicas"),
            truth("message.downconversion.enable").retired(),
            matching("message.format.version", ValueType.STRING, "[0-9][-.0-9IV]{0,15}", "a Kafka release")
                    .retired(),
            new Config(
                    "min.cleanable.dirty.ratio", ValueType.DOUBLE, Optional.of("0.5"), KafkaConfigs::isRatio, "0 to 1"),
            truth("preallocate"),
            whole("remote.copy.lag.bytes", ValueType.LONG, -1, -1, NO_LIMIT),
            whole("remote.copy.lag.ms", ValueType.LONG, 0, -1, NO_LIMIT),
            whole("segment.index.bytes", ValueType.INT, 10 << 20, 4, Integer.MAX_VALUE),
            whole("segment.jitter.ms", ValueType.LONG, 0, 0, NO_LIMIT),
            only("compression.type", ValueType.STRING, "producer").because("batches are stored as they were sent"),
            only("errors.deadletterqueue.group.enable", ValueType.BOOLEAN, false)
                    .because("share groups are not served"),
            only("flush.ms", ValueType.LONG, NO_LIMIT)
                    .because("no timer syncs a log; flush.messages=1 syncs every write"),
            whole("max.decompressed.message.bytes", ValueType.INT, 32 << 20, Limits.MAX_BATCH_BYTES, Integer.MAX_VALUE)
                    .because("only max.message.bytes limits a record, compressed or not"),
            only("message.timestamp.after.max.ms", ValueType.LONG, NO_LIMIT).because(NO_TIME_CHECK),
            only("message.timestamp.before.max.ms", ValueType.LONG, NO_LIMIT).because(NO_TIME_CHECK),
            only("message.timestamp.difference.max.ms", ValueType.LONG, NO_LIMIT)
                    .because(NO_TIME_CHECK)
                    .retired(),
            only("remote.log.copy.disable", ValueType.BOOLEAN, false)
                    .because("remote.storage.enable=false stops uploads"),
            only("remote.log.delete.on.disable", ValueType.BOOLEAN, false)
                    .because("uploaded records stay until they expire"));

    private KafkaConfigs() {}

    /** Returns the path of a config in the Topic resource's spec. */
    public static String path(String name) {
        return FIELD + "." + name;
    }

    /** Returns the config of this name. */
    public static Optional<Config> find(String name) {
        return ALL.stream().filter(config -> config.name().equals(name)).findFirst();
    }

    /**
     * Checks that a topic may hold this entry.
     *
     * @throws MillraceException with {@code INVALID_FIELD}
     */
    public static void check(String name, String value) {
        Config config = find(name)
                .orElseThrow(() -> MillraceException.invalidField(
                        FIELD,
                        "has " + Text.quote(name)
                                + ", which is no topic config of Kafka's, or has a field of its own"));
        if (value.length() > MAX_VALUE_LENGTH) {
            throw MillraceException.invalidField(
                    path(name), "has " + value.length() + " characters; the limit is " + MAX_VALUE_LENGTH);
        }
        if (!config.accepts().test(value)) {
            throw MillraceException.invalidField(
                    path(name), "is " + Text.quote(value) + "; it must be " + config.rule());
        }
    }

    private static Config whole(String name, ValueType type, long fallback, long least, long most) {
        Predicate<String> accepts = text -> {
            try {
                long value = Long.parseLong(text);
                return value >= least && value <= most;
            } catch (NumberFormatException e) {
                return false;
            }
        };
        return new Config(
                name,
                type,
                Optional.of(Long.toString(fallback)),
                accepts,
                "a whole number from " + least + " to " + most);
    }

    private static Config only(String name, ValueType type, Object value) {
        return new Config(
                name, type, Optional.of(value.toString()), value.toString()::equalsIgnoreCase, value.toString());
    }

    private static Config truth(String name) {
        return new Config(
                name, ValueType.BOOLEAN, Optional.of("false"), text -> text.matches("(?i)true|false"), "true or false");
    }

    private static Config replicas(String name) {
        return matching(name, ValueType.LIST, "\\*|[0-9:, ]*", "* or a list of PARTITION:BROKER");
    }

    private static Config matching(String name, ValueType type, String pattern, String rule) {
        return new Config(name, type, Optional.of(""), text -> text.matches(pattern), rule);
    }

    private static boolean isRatio(String text) {
        return text.matches("([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE]-?[0-9]{1,2})?") && Double.parseDouble(text) <= 1;
    }
}
