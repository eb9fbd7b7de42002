package io.millrace.broker.server;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.concurrent.atomic.LongAdder;

/** Shows a count that the rules keep as a metric. */
final class Counters {
    private Counters() {}

    static Meter register(MeterRegistry registry, String name, String description, LongAdder count) {
        return register(registry, name, description, Tags.empty(), count);
    }

    static Meter register(MeterRegistry registry, String name, String description, Tags tags, LongAdder count) {
        return FunctionCounter.builder(name, count, LongAdder::sum)
                .tags(tags)
                .description(description)
                .register(registry);
    }
}
