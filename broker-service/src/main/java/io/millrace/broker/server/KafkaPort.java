package io.millrace.broker.server;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.millrace.base.Clock;
import io.millrace.base.Invariant;
import io.millrace.base.MemoryBudget;
import io.millrace.broker.access.Access;
import io.millrace.broker.identity.Identities;
import io.millrace.broker.kafka.KafkaDoor;
import io.millrace.broker.kafka.listener.KafkaListener;
import io.millrace.broker.kafka.listener.ListenerMetrics;
import io.millrace.broker.kafka.listener.ListenerMetrics.Cause;
import io.millrace.broker.kafka.protocol.Backing;
import io.millrace.broker.kafka.session.Sessions;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Opens the Kafka door on real threads, and keeps its metrics. */
final class KafkaPort implements ListenerMetrics {
    private final MeterRegistry registry;
    private final CallMeters calls;
    private final Counter fileBytes;
    private final Map<String, Counter> requests = new ConcurrentHashMap<>();
    private final Map<Cause, Counter> closes = new EnumMap<>(Cause.class);

    private KafkaPort(MeterRegistry registry) {
        this.registry = registry;
        calls = new CallMeters(registry);
        requestsOf("Produce");
        fileBytes = Counter.builder("millrace.kafka.zero.copy.bytes")
                .description("Records that the Kafka door sent straight from the page cache")
                .register(registry);
        for (Cause cause : Cause.values()) {
            closes.put(
                    cause,
                    Counter.builder("millrace.kafka.closed.connections")
                            .description("Connections of Kafka's clients that the broker closed")
                            .tag("cause", cause.name().toLowerCase(Locale.ROOT))
                            .register(registry));
        }
    }

    static KafkaListener open(
            Node node, BrokerNode broker, Access access, int port, MemoryBudget requests, MeterRegistry registry)
            throws IOException {
        KafkaPort metrics = new KafkaPort(registry);
        KafkaListener listener = KafkaDoor.open(
                new InetSocketAddress(node.place().host(), port),
                node.tls().clientPort("Kafka", List.of()),
                new Backing(
                        broker.core(),
                        access,
                        node.options().brokerId(),
                        Node.loop("kafka-timers"),
                        Clock.SYSTEM,
                        Node.pool("kafka-work", Math.clamp(Node.CORES, 2, 4)),
                        node.options().kafka.createsTopics),
                new KafkaDoor.Environment(
                        Node.CLIENT_THREADS,
                        new Sessions(
                                access,
                                node.authenticator().map(Identities::users).orElse(null),
                                Node.pool("kafka-logins", Math.clamp(Node.CORES / 2, 1, 4)),
                                Clock.SYSTEM,
                                Sessions.maxStrangers(Runtime.getRuntime().maxMemory())),
                        () -> broker.replicas().state().isServing(),
                        requests,
                        NetworkMemory.bytes(),
                        metrics,
                        metrics.calls::failed));
        Gauge.builder("millrace.kafka.connections", listener::connections)
                .description("Open connections of Kafka's clients")
                .register(registry);
        return listener;
    }

    @Override
    public void answered(String api, long nanos) {
        requestsOf(api).increment();
        if (api.equals("Produce")) {
            calls.produced(nanos);
        }
    }

    @Override
    public void closed(Cause cause) {
        Invariant.present(closes.get(cause), "counter").increment();
    }

    @Override
    public void sentFromFile(int bytes) {
        fileBytes.increment(bytes);
    }

    private Counter requestsOf(String api) {
        return requests.computeIfAbsent(
                api,
                _ -> Counter.builder("millrace.kafka.requests")
                        .description("Requests that the Kafka door has answered")
                        .tag("api", api)
                        .register(registry));
    }
}
