package io.millrace.broker.kafka.admin;

import io.millrace.api.KafkaConfigs;
import io.millrace.api.Text;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.ObjectStores;
import io.millrace.v1.TopicSpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigSource;
import org.jspecify.annotations.Nullable;

/** Translates between Kafka's topic configs and a topic's spec. */
final class TopicConfigs {
    private static final String KEPT = "kafka_configs";

    // No value that is accepted comes near it, and a list is split before its items are looked at.
    private static final int MAX_VALUE_LENGTH = 32_768;

    private TopicConfigs() {}

    /** Returns every config of a topic that has the settings {@code spec}, of which someone asked for {@code wanted}. */
    static List<ConfigValue> of(TopicSpec spec, TopicSpec wanted) {
        List<ConfigValue> values = new ArrayList<>();
        for (MappedConfig config : MappedConfig.ALL) {
            String value = String.valueOf(config.getter().apply(spec));
            values.add(new ConfigValue(
                    config.name(), value, config.type(), source(config.getter().apply(wanted) != null)));
        }
        for (KafkaConfigs.Config config : KafkaConfigs.ALL) {
            Optional<String> set = Optional.ofNullable(spec.getKafkaConfigsMap().get(config.name()));
            set.or(config::fallback)
                    .ifPresent(value ->
                            values.add(new ConfigValue(config.name(), value, config.type(), source(set.isPresent()))));
        }
        return values;
    }

    /** Throws an {@link InvalidConfigurationException} for an unknown name or a value of the wrong form. */
    static void set(TopicSpec.Builder spec, String name, @Nullable String value) {
        Optional<MappedConfig> mapped = mapped(name);
        if (mapped.isEmpty() && KafkaConfigs.find(name).isEmpty()) {
            throw new InvalidConfigurationException("there is no topic config " + Text.quote(name));
        }
        if (value == null || value.length() > MAX_VALUE_LENGTH) {
            throw new InvalidConfigurationException(name + (value == null ? " has no value" : " is too long"));
        }
        String text = value.strip();
        try {
            mapped.ifPresentOrElse(
                    config -> config.setter().accept(spec, text), () -> spec.putKafkaConfigs(name, text));
        } catch (IllegalArgumentException e) {
            String rule = e instanceof NumberFormatException ? "a whole number that fits its type" : e.getMessage();
            throw new InvalidConfigurationException(name + " is " + Text.quote(text) + "; it must be " + rule, e);
        }
    }

    /** The core only warns of this, and Kafka's responses have no place for a warning. */
    static void checkTiering(TopicSpec wanted, ClusterImage image) {
        if (wanted.getTiering().getEnabled() && !ObjectStores.exist(image)) {
            throw new InvalidConfigurationException(
                    "remote.storage.enable cannot be true, since no broker has an object store");
        }
    }

    /** Returns the field to reset when a config is deleted. A config that does not exist is as good as deleted. */
    static Optional<String> protoField(String name) {
        return mapped(name)
                .map(MappedConfig::protoField)
                .or(() -> KafkaConfigs.find(name).map(_ -> KEPT + "." + name));
    }

    /** Returns the fields that hold all configs. */
    static List<String> protoFields() {
        return Stream.concat(MappedConfig.ALL.stream().map(MappedConfig::protoField), Stream.of(KEPT))
                .toList();
    }

    /** Returns the items of a list, each once. */
    static List<String> items(String list) {
        return list.isBlank()
                ? List.of()
                : Arrays.stream(list.split(",", -1))
                        .map(String::strip)
                        .distinct()
                        .toList();
    }

    /** Puts the config's name to the core's refusal of a field. */
    static String inKafkasTerms(String field, String refusal) {
        if (field.startsWith(KafkaConfigs.path(""))) {
            return refusal.substring(KafkaConfigs.path("").length());
        }
        return MappedConfig.ALL.stream()
                .filter(config -> config.field().equals(field) && !config.name().equals(field))
                .findFirst()
                .map(config -> config.name() + ": " + refusal)
                .orElse(refusal);
    }

    private static Optional<MappedConfig> mapped(String name) {
        return MappedConfig.ALL.stream()
                .filter(config -> config.name().equals(name))
                .findFirst();
    }

    private static ConfigSource source(boolean isSet) {
        return isSet ? ConfigSource.TOPIC_CONFIG : ConfigSource.DEFAULT_CONFIG;
    }
}
