package io.millrace.broker.server;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.millrace.broker.group.Coordinators;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** The metrics of consumer groups. A group's gauges are on its coordinator, and move with it. */
final class GroupMeters {
    private final MultiGauge lag;
    private final MultiGauge members;
    // The registry keeps a row's first value, so each row has a holder that lasts.
    private final Map<Tags, AtomicLong> values = new HashMap<>();

    private GroupMeters(MeterRegistry registry) {
        lag = MultiGauge.builder("millrace.group.lag.records")
                .description("Offsets that a group has yet to commit in a topic")
                .register(registry);
        members = MultiGauge.builder("millrace.group.members")
                .description("Members of a group")
                .register(registry);
    }

    static void register(MeterRegistry registry, BrokerNode node) {
        Coordinators coordinators = node.core().coordinators();
        Counters.register(
                registry, "millrace.group.commits", "Offsets that groups have stored", coordinators.commits());
        Counters.register(
                registry,
                "millrace.group.rebalances",
                "Changes of who is to own partitions",
                coordinators.rebalances());
        Counters.register(
                registry,
                "millrace.group.skipped.records",
                "Offsets that were deleted before a Consume stream could deliver them",
                node.members().skipped());
        coordinators.subscribe(new GroupMeters(registry)::update);
    }

    private void update(List<Coordinators.Reading> readings) {
        Map<Tags, Long> lags = new HashMap<>();
        Map<Tags, Long> sizes = new HashMap<>();
        for (Coordinators.Reading reading : readings) {
            Tags group = Tags.of("group", reading.group());
            sizes.put(group, (long) reading.members());
            reading.lagByTopic().forEach((topic, records) -> lags.put(group.and("topic", topic), records));
        }
        values.keySet().removeIf(tags -> !lags.containsKey(tags) && !sizes.containsKey(tags));
        lag.register(rows(lags));
        members.register(rows(sizes));
    }

    private List<MultiGauge.Row<?>> rows(Map<Tags, Long> latest) {
        List<MultiGauge.Row<?>> rows = new ArrayList<>();
        latest.forEach((tags, value) -> {
            AtomicLong holder = values.computeIfAbsent(tags, _ -> new AtomicLong());
            holder.set(value);
            rows.add(MultiGauge.Row.of(tags, holder));
        });
        return rows;
    }
}
