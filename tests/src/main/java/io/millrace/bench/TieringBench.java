package io.millrace.bench;

import io.millrace.client.MillraceClient;
import io.millrace.tests.Cluster;
import io.millrace.tests.S3Proxy;
import io.millrace.tests.S3Server;
import io.millrace.tests.Scratch;
import io.millrace.tests.ServerProcess;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Measures tiering against MinIO. The brokers reach it on loopback, and then over a link like a data centre's. */
@Command(
        name = "tiering",
        description = "Against MinIO: cold reads, a new replica's time to sync, and producers' latency.")
final class TieringBench implements Callable<Integer> {
    private static final Duration FAR_LATENCY = Duration.ofMillis(20);
    private static final long FAR_BYTES_PER_SECOND = 125_000_000;
    private static final List<String> LINKS = List.of("loopback", "1 Gbit/s and 20 ms");
    private static final int PARALLEL_DOWNLOADS = 4;
    private static final Duration PACED = Duration.ofSeconds(4);

    @Option(names = "--runs", paramLabel = "N", description = "Measured runs of each case, up to 100 (default: 3).")
    private int runs = 3;

    @Option(
            names = "--segments",
            paramLabel = "N",
            description = "The short history, in 32 MiB; 4 to 100 (default: 6).")
    private int segments = 6;

    private final List<String> rows = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (runs < 1 || runs > 100 || segments < 4 || segments > 100) {
            System.err.println("bench: --runs is 1 to 100, and --segments 4 to 100");
            return 2;
        }
        try (S3Server s3 = S3Server.minio();
                var far = new S3Proxy(s3.endpoint());
                var cluster = new Cluster(2, Scratch.directory("tiering"), "")) {
            far.moveAway(FAR_LATENCY, FAR_BYTES_PER_SECOND);
            String bucket = s3.newBucket();
            List<URI> endpoints = List.of(s3.endpoint(), far.endpoint());
            cluster.brokers().forEach(broker -> broker.setEnvironment(S3Server.environment(s3.endpoint(), bucket)));
            cluster.launch();
            cluster.awaitReady();
            try (var client = MillraceClient.connect(cluster.broker(0).address())) {
                var small = new TieredTopic(client, "short", segments);
                var large = new TieredTopic(client, "long", 10 * segments);
                measureSync(small, large);
                var paced = new PacedWrites(client);
                for (int link = 0; link < endpoints.size(); link++) {
                    for (ServerProcess broker : link == 0 ? List.<ServerProcess>of() : cluster.brokers()) {
                        broker.setEnvironment(S3Server.environment(endpoints.get(link), bucket));
                        broker.restart();
                    }
                    // Well above the cache, and a few seconds' worth on either link.
                    List<String> keys = s3.keys(bucket, "logs/").stream()
                            .filter(key -> key.contains(large.id()) && key.endsWith(".log"))
                            .limit(link == 0 ? 9L * segments : 2L * segments)
                            .toList();
                    var objects = new DirectDownload(endpoints.get(link), bucket, keys);
                    measureReads(LINKS.get(link), large, objects);
                    measureLatency(LINKS.get(link), paced, () -> large.read(objects.endOffset()));
                }
            }
        }
        System.out.println(runs + " runs; " + Report.machine() + "\n");
        System.out.println("| Median (range) | Case | Figure | Beside | Ratio | Target |\n|---|---|---|---|---|---|");
        rows.forEach(System.out::println);
        return 0;
    }

    private void measureSync(TieredTopic small, TieredTopic large) throws InterruptedException {
        var shortMs = new Samples();
        var longMs = new Samples();
        small.addReplica();
        large.addReplica();
        for (int run = 0; run < 2 * runs + 1; run++) {
            shortMs.add((double) small.addReplica().toMillis());
            longMs.add((double) large.addReplica().toMillis());
        }
        double ratio = longMs.median() / shortMs.median();
        String sizes = 320 * segments + " MiB of history, beside " + 32 * segments;
        row("A new replica in sync, ms", sizes, longMs, shortMs, "at most 1.25" + verdict(ratio <= 1.25));
    }

    private void measureReads(String link, TieredTopic topic, DirectDownload objects) {
        var cold = new Samples();
        var single = new Samples();
        var parallel = new Samples();
        objects.run(PARALLEL_DOWNLOADS);
        topic.read(objects.endOffset());
        for (int run = 0; run < runs; run++) {
            single.add(objects.run(1));
            parallel.add(objects.run(PARALLEL_DOWNLOADS));
            cold.add(topic.read(objects.endOffset()));
        }
        for (Samples direct : List.of(single, parallel)) {
            String variant = link + ", beside downloads " + (direct.equals(single) ? "one" : "four") + " at a time";
            row(
                    "Cold read, MB/s",
                    variant,
                    cold,
                    direct,
                    "at least 0.7" + verdict(cold.median() >= 0.7 * direct.median()));
        }
    }

    private void measureLatency(String link, PacedWrites paced, Runnable replay) throws InterruptedException {
        var quiet = new Samples();
        var busy = new Samples();
        paced.p99Ms(PACED);
        for (int run = 0; run < runs; run++) {
            quiet.add(paced.p99Ms(PACED));
            var stopping = new AtomicBoolean();
            Thread reader = Thread.ofPlatform().start(() -> {
                while (!stopping.get()) {
                    replay.run();
                }
            });
            busy.add(paced.p99Ms(PACED));
            stopping.set(true);
            reader.join();
        }
        row("Acknowledgement p99, ms", link + ", during a cold replay and without", busy, quiet, "");
    }

    private void row(String quantity, String variant, Samples figure, Samples beside, String target) {
        rows.add(String.format(
                Locale.ROOT,
                "| %s | %s | %s | %s | %.2f | %s |",
                quantity,
                variant,
                figure,
                beside,
                figure.median() / beside.median(),
                target));
        System.err.println(rows.getLast());
    }

    private static String verdict(boolean met) {
        return met ? ": met" : ": MISSED";
    }
}
