package io.millrace.broker.server;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/** The flags of the Kafka door. */
final class KafkaOptions {
    private static final int OFF = 0;

    @Option(
            names = "--kafka-port",
            paramLabel = "PORT",
            defaultValue = "${env:MILLRACE_KAFKA_PORT:-9092}",
            converter = PortOrOff.class,
            description = "The port for Kafka's clients, or off. Default: 9092.")
    int port;

    @Option(
            names = "--kafka-advertised-host",
            paramLabel = "HOST",
            defaultValue = "${env:MILLRACE_KAFKA_ADVERTISED_HOST}",
            converter = ServerOptions.Host.class,
            description = "The name or address at which Kafka's clients reach this broker. Default: --advertised-host.")
    @Nullable
    String advertisedHost;

    @Option(
            names = "--kafka-advertised-port",
            paramLabel = "PORT",
            defaultValue = "${env:MILLRACE_KAFKA_ADVERTISED_PORT}",
            converter = ServerOptions.Port.class,
            description = "The port at which they reach it. Default: --kafka-port.")
    @Nullable
    Integer advertisedPort;

    @Option(
            names = "--kafka-create-topics",
            defaultValue = "${env:MILLRACE_KAFKA_CREATE_TOPICS:-false}",
            description = "Create a topic, with default settings, when a Kafka client first uses it.")
    boolean createsTopics;

    OptionalInt listeningPort() {
        return port == OFF ? OptionalInt.empty() : OptionalInt.of(port);
    }

    /** What the broker's record says, where 0 stands for none. */
    int registeredPort() {
        return port == OFF || advertisedPort == null ? port : advertisedPort;
    }

    static final class PortOrOff implements ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return text.equals("off") ? OFF : new ServerOptions.Port().convert(text);
        }
    }
}
