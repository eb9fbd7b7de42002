package io.millrace.broker.server;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.millrace.broker.transaction.NameCoordinators;

/** The metrics of transactions. They are on each name's coordinator, and move with it. */
final class TransactionMeters {
    private TransactionMeters() {}

    static void register(MeterRegistry registry, NameCoordinators coordinators) {
        Gauge.builder("millrace.transactions.open", coordinators, NameCoordinators::unfinished)
                .description("Transactions that are open, or whose markers are being written")
                .register(registry);
        Gauge.builder("millrace.transaction.oldest.open.seconds", coordinators, each -> each.oldestMs() / 1_000.0)
                .description("The age of the oldest of those, which holds read-committed readers back")
                .register(registry);
        Counters.register(registry, "millrace.transaction.commits", "Transactions committed", coordinators.commits());
        Counters.register(registry, "millrace.transaction.aborts", "Transactions aborted", coordinators.aborts());
        Counters.register(
                registry,
                "millrace.transaction.timeouts",
                "Transactions aborted at their timeout",
                coordinators.timeouts());
    }
}
