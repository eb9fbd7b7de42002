package io.millrace.bench.chart;

import java.util.List;

/**
 * One bar of the chart, and the rows of docs/benchmarks.md that it is drawn from.
 *
 * @param section the heading, of the second level, above the table
 * @param cases where there are several, the one that is best for Kafka counts
 */
record Headline(String section, String label, Better better, String quantity, List<String> cases) {
    /** The bars, from the top. */
    static final List<Headline> ALL = List.of(
            more("Three brokers", "Produce, 1 KiB", "Produce MB/s", "1 KiB, tuned"),
            more("Three brokers", "Produce, 100 B", "Produce MB/s", "100 B, tuned"),
            more("Three brokers", "Produce with fsync", "Produce MB/s", "1 KiB, tuned, Fsync"),
            less(
                    "Three brokers",
                    "End-to-end p99, light load",
                    "End to end p99, ms",
                    "Light, Kafka's defaults",
                    "Light, Kafka without linger"),
            less(
                    "Three brokers",
                    "End-to-end p99, half peak",
                    "End to end p99, ms",
                    "Half peak, Kafka's defaults",
                    "Half peak, Kafka without linger",
                    "Half peak, Kafka tuned"),
            more("One broker", "Produce, 1 KiB", "Produce MB/s", "1 KiB, tuned"),
            more("One broker", "Produce, 100 B", "Produce MB/s", "100 B, tuned"),
            more("One broker", "Consume, 1 KiB", "Consume MB/s", "1 KiB, tuned"),
            more("One broker", "Consume, 100 B", "Consume MB/s", "100 B, tuned"),
            less("One broker", "Server CPU to consume 1 KiB", "Consume, server CPU s/GB", "1 KiB, tuned"),
            less("One broker", "Launch to first write", "Launch to first acknowledgement, s", ""),
            less("One broker", "Idle memory", "Idle resident memory, MiB", ""));

    /** Which way a quantity is good. */
    enum Better {
        MORE,
        LESS
    }

    /** Returns how many times as good as Kafka Millrace is. */
    double advantage(Tables tables) {
        double least = cases.stream()
                .mapToDouble(variant -> tables.ratio(section, quantity, variant))
                .map(ratio -> better == Better.MORE ? ratio : 1 / ratio)
                .min()
                .orElseThrow();
        if (Double.isInfinite(least)) {
            throw new IllegalArgumentException(
                    "The ratio of \"%s\" rounds to 0, so its bar has no end".formatted(label));
        }
        return least;
    }

    private static Headline more(String section, String label, String quantity, String... cases) {
        return new Headline(section, label, Better.MORE, quantity, List.of(cases));
    }

    private static Headline less(String section, String label, String quantity, String... cases) {
        return new Headline(section, label, Better.LESS, quantity, List.of(cases));
    }
}
