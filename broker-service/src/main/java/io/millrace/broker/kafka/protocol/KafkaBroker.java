package io.millrace.broker.kafka.protocol;

import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.BrokerRecord;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A broker as Kafka's clients reach it. */
public record KafkaBroker(
        int id, String host, int port, @Nullable String rack) {
    /** The brokers that are live and have their Kafka door open, by id. */
    public static List<KafkaBroker> all(ClusterImage image) {
        return image.brokers().values().stream()
                .filter(KafkaBroker::isOpen)
                .map(KafkaBroker::of)
                .toList();
    }

    /** Returns null unless {@link #all} has the broker. */
    public static @Nullable KafkaBroker find(ClusterImage image, int id) {
        BrokerRecord broker = image.brokers().get(id);
        return broker != null && isOpen(broker) ? of(broker) : null;
    }

    private static boolean isOpen(BrokerRecord broker) {
        return !broker.getFenced() && broker.getKafkaPort() != 0;
    }

    public static KafkaBroker of(BrokerRecord broker) {
        return new KafkaBroker(
                broker.getAddress().getId(),
                broker.getKafkaHost().isEmpty() ? broker.getAddress().getHost() : broker.getKafkaHost(),
                broker.getKafkaPort(),
                broker.getRack().isEmpty() ? null : broker.getRack());
    }
}
