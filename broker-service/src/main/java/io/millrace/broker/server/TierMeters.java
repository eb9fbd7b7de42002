package io.millrace.broker.server;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.tiering.Tier;
import io.millrace.broker.tiering.TierCounters;
import io.millrace.broker.tiering.TierStatus;
import java.util.Locale;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The metrics of tiering on one broker. They are computed when they are scraped. */
final class TierMeters {
    private final MeterRegistry registry;
    private final Replicas replicas;
    // For a broker without a store. Counters are held weakly, and the gauges keep this object.
    private final TierCounters unused = new TierCounters();

    TierMeters(MeterRegistry registry, Replicas replicas) {
        this.registry = registry;
        this.replicas = replicas;
    }

    void register() {
        gauge(
                "upload.lag.bytes",
                "Bytes in closed segments that are waiting for their upload",
                () -> statuses().mapToLong(TierStatus::pendingBytes).sum());
        gauge(
                "upload.lag.seconds",
                "How long the oldest of those segments has been closed",
                () -> statuses().mapToLong(TierStatus::pendingMs).reduce(0, Math::max) / 1_000.0);
        gauge(
                "failing.partitions",
                "Partitions that something keeps from tiering",
                () -> statuses().filter(status -> status.problem() != null).count());
        TierCounters counters = replicas.tier().map(Tier::counters).orElse(unused);
        Tags none = Tags.empty();
        counter("uploaded.bytes", "Bytes of batches uploaded", none, counters.uploadedBytes());
        counter("downloaded.bytes", "Bytes of batches downloaded", none, counters.downloadedBytes());
        counter("cache.hits", "Reads whose records were cached, or being read ahead", none, counters.cacheHits());
        counter("cache.misses", "Downloads that a reader had to start", none, counters.cacheMisses());
        gauge(
                "cache.bytes",
                "Bytes in the cache of downloaded records",
                () -> replicas.tier().map(Tier::cachedBytes).orElse(0L));
        counters.errors()
                .forEach((operation, count) -> counter(
                        "errors",
                        "Work on the object store that failed, after the SDK's own retries",
                        Tags.of("operation", operation.name().toLowerCase(Locale.ROOT)),
                        count));
    }

    private Stream<TierStatus> statuses() {
        return replicas.state().replicas().flatMap(replica -> replica.tierStatus().stream());
    }

    private void counter(String name, String description, Tags tags, LongAdder count) {
        Counters.register(registry, "millrace.tier." + name, description, tags, count);
    }

    private void gauge(String name, String description, Supplier<Number> value) {
        Gauge.builder("millrace.tier." + name, value).description(description).register(registry);
    }
}
