package io.millrace.bench;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import io.millrace.bench.controller.Cost;
import io.millrace.bench.controller.Population;
import io.millrace.bench.controller.SimulatedBrokers;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.Commit;
import io.millrace.internal.v1.Snapshot;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Takes the shipped controller through a large cluster's life, and times its share of the work. */
@Command(
        name = "controller",
        description = "In simulation: placement and failover with 100 brokers and 200,000 partitions.")
final class ControllerBench implements Callable<Integer> {
    static final int BROKERS = 100;
    // Ten times the work, and half as much again for deeper trees and colder caches.
    private static final Quantity TIME = new Quantity("Controller's time, ms", Target.atMost(15));
    private static final Quantity PAUSE = new Quantity("Longest task, ms", Target.eachUnder(3_000));
    private static final Quantity BROKER_TIME = new Quantity("A broker's time, ms", Target.atMost(15));
    private static final Quantity SIZE = new Quantity("KiB", Target.atMost(11));
    // A broker holds as many replicas at both sizes.
    private static final Quantity FAILURE = new Quantity("A failure's commit", Target.atMost(1.5));
    private static final Quantity EXCESS = new Quantity("Most leaders, % above the mean", Target.NONE);
    private static final int IDLE_SECONDS = 600;

    @Mixin
    private Repeats repeats = new Repeats(1);

    private Report report = Report.ofGrowth();
    private Size size = Size.TENTH;
    private double longestMillis;

    @Override
    public Integer call() throws IOException {
        Logger.getLogger("").setLevel(Level.WARNING);
        // Once for the compiler.
        live(4);
        if (!repeats.isSmoke()) {
            report = Report.ofGrowth();
            for (int run = 0; run < repeats.runs(); run++) {
                for (Size next : Size.values()) {
                    size = next;
                    live(size.of(BROKERS));
                }
            }
        }
        System.out.printf(
                "The controller with %d brokers, %,d topics and %,d partitions; %s%n%n%s",
                BROKERS, BROKERS * Population.TOPICS, BROKERS * Population.PARTITIONS, Report.machine(), report);
        return 0;
    }

    private void live(int brokers) throws IOException {
        longestMillis = 0;
        var cluster = new SimulatedBrokers(brokers);
        var population = new Population(cluster, brokers);
        step(cluster, "Create every topic", () -> {
            population.create();
            cluster.comeToRest();
        });
        population.checkAtRest();
        if (brokers == BROKERS) {
            population.checkFull();
        }
        step(
                cluster,
                "Idle for 10 minutes",
                () -> IntStream.range(0, 2 * IDLE_SECONDS).forEach(_ -> cluster.heartbeat()));
        failAndReturn(cluster, population);
        step(cluster, "Add a broker", () -> {
            cluster.start(brokers);
            cluster.comeToRest();
        });
        population.checkAtRest();
        step(cluster, "Drain a broker", () -> {
            cluster.change(request -> request.getDrainBrokerBuilder().setBrokerId(0));
            cluster.comeToRest();
        });
        population.checkAtRest();
        takeOver(cluster);
        loseRack(cluster, population, brokers);
        report.add(PAUSE, "Of all the above", size, longestMillis);
    }

    private void failAndReturn(SimulatedBrokers cluster, Population population) throws IOException {
        ClusterImage before = cluster.image();
        Cost failure = step(cluster, "A broker fails", () -> cluster.kill(1));
        checkState(failure.commits() == 1, "a failure took %s commits", failure.commits());
        population.checkLed(2);
        report.add(FAILURE, "KiB", size, failure.kibibytes());
        report.add(EXCESS, "Right after a failure", size, population.leaderExcess());
        long start = System.nanoTime();
        ClusterImage after = before.apply(Commit.parseFrom(cluster.lastCommit()));
        report.add(FAILURE, "A broker's time to apply it, ms", size, millisSince(start));
        checkState(after.equals(cluster.image()), "a broker's image differs from the controller's");

        step(cluster, "It returns, joins its ISRs and leads again", () -> {
            cluster.start(1);
            cluster.comeToRest();
        });
        population.checkAtRest();
    }

    private void takeOver(SimulatedBrokers cluster) throws IOException {
        long start = System.nanoTime();
        ByteString snapshot = cluster.writeSnapshot();
        report.add(TIME, "Make a snapshot", size, millisSince(start));
        report.add(SIZE, "A snapshot", size, snapshot.size() / 1024.0);
        report.add(SIZE, "The metadata on the heap", size, heapOf(snapshot) / 1024.0);
        start = System.nanoTime();
        ClusterImage loaded = ClusterImage.of(Snapshot.parseFrom(snapshot));
        report.add(BROKER_TIME, "Load a snapshot", size, millisSince(start));
        checkState(loaded.equals(cluster.image()), "a snapshot's image differs from the controller's");
        step(
                cluster,
                "Take over",
                () -> report.add(
                        SIZE,
                        "Sent after a take-over to brokers that are up to date",
                        size,
                        cluster.takeOver() / 1024.0));
    }

    private void loseRack(SimulatedBrokers cluster, Population population, int brokers) {
        Cost failure = step(
                cluster,
                "A whole rack fails",
                () -> cluster.kill(IntStream.rangeClosed(0, brokers)
                        .filter(id -> id % SimulatedBrokers.RACKS == 2)
                        .toArray()));
        checkState(failure.commits() <= 2, "a rack's failure took %s commits", failure.commits());
        population.checkLed(2);
    }

    private Cost step(SimulatedBrokers cluster, String name, Runnable step) {
        Cost cost = cluster.measure(step);
        System.err.printf(
                "%s: %s: %.0f ms, longest %.0f ms, %d commits%n",
                size, name, cost.millis(), cost.longestMillis(), cost.commits());
        report.add(TIME, name, size, cost.millis());
        longestMillis = Math.max(longestMillis, cost.longestMillis());
        return cost;
    }

    static double millisSince(long startNanos) {
        return (System.nanoTime() - startNanos) / 1e6;
    }

    private static long heapOf(ByteString snapshot) throws IOException {
        List<ClusterImage> held = new ArrayList<>(List.of(ClusterImage.of(Snapshot.parseFrom(snapshot))));
        long with = liveHeap();
        checkState(held.removeFirst().version() > 0, "an empty image");
        long bytes = with - liveHeap();
        checkState(bytes > snapshot.size(), "an image of %s bytes is smaller than its snapshot", bytes);
        return bytes;
    }

    /** The serial collector leaves some garbage in place, except in every fourth full collection. */
    private static long liveHeap() {
        long least = Long.MAX_VALUE;
        for (int collection = 0; collection < 4; collection++) {
            System.gc();
            least = Math.min(
                    least,
                    ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
        }
        return least;
    }
}
