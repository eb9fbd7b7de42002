package io.millrace.bench;

import io.millrace.bench.Report.Quantity;
import io.millrace.bench.load.ClientKind;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The benchmark of the Kafka door, in which only the server differs. */
@Command(
        name = "kafka-door",
        description = "One broker, with Kafka's own client on both systems: throughput and CPU.",
        sortOptions = false)
final class KafkaDoorBench implements Callable<Integer> {
    @Option(
            names = "--case",
            split = ",",
            paramLabel = "CASE",
            description =
                    "Run only these: large_default, large_tuned (1 KiB records), small_default, small_tuned (100 B).")
    private Set<Workload> cases = EnumSet.allOf(Workload.class);

    @Option(names = "--warm-ups", paramLabel = "N", description = "Unmeasured runs of each case (default: 3).")
    private @Nullable Integer warmUps;

    @Mixin
    private Settings settings = new Settings(5);

    @Override
    public Integer call() throws InterruptedException {
        int unmeasured = warmUps != null ? warmUps : settings.isSmoke() ? 0 : 3;
        if (!settings.isValid() || unmeasured < 0) {
            System.err.println(
                    "bench: --runs is at least 1, --warm-ups at least 0, and --scale above 0 and at most 50");
            return 2;
        }
        Report report = new Report();
        for (Side side : settings.sides()) {
            try (Deployment deployment = side == Side.MILLRACE
                    ? new MillraceDeployment(settings.serverOptions).atKafkaDoor()
                    : new KafkaDeployment(1, settings.serverOptions, "")) {
                deployment.launch();
                deployment.awaitReady();
                var throughput = new Throughput(side, deployment, settings, report, Quantity.SAME_CLIENT_PRODUCE_RATE);
                for (Workload workload : cases) {
                    throughput.measure(workload.label(), ClientKind.KAFKA_ON_BOTH, workload, unmeasured);
                }
                deployment.stop();
            }
        }
        System.out.printf(
                "Kafka's client on one broker; %d runs after %d warm-ups, at scale %s; %s%n%n%s",
                settings.runs(), unmeasured, settings.scale(), Report.machine(), report);
        return 0;
    }
}
