package io.millrace.faults;

import io.millrace.faults.Schedule.Step;
import io.millrace.tests.Cluster;
import io.millrace.tests.S3Server;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;

/** One run: rounds of faults with progress after each, then rest, then the workloads' checks. */
final class Trial {
    /** Far above any of the cluster's timeouts, so that only a hang reaches it. */
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final Cluster cluster;
    private final List<Workload> workloads;
    private final Firewall firewall;
    private final Journal journal;
    private final Nemesis nemesis;

    Trial(Cluster cluster, S3Server store, List<Workload> workloads, Firewall firewall, Journal journal) {
        this.cluster = cluster;
        this.workloads = workloads;
        this.firewall = firewall;
        this.journal = journal;
        nemesis = new Nemesis(cluster, store, firewall, journal);
    }

    /** Returns all that went wrong. Every process has ended by then. */
    List<String> run(long seed, List<List<Step>> rounds) throws InterruptedException {
        try (cluster) {
            try {
                suffer(seed, rounds);
            } finally {
                workloads.forEach(Workload::close);
            }
        } catch (ExecutionException e) {
            return List.of(String.valueOf(e.getCause()));
        } catch (RuntimeException | AssertionError e) {
            return List.of(e.toString());
        }
        List<String> problems = new ArrayList<>();
        workloads.forEach(workload -> problems.addAll(named(workload, workload.check())));
        long dropped = firewall.droppedBetweenServers();
        journal.note("the cuts dropped " + dropped + " packets between servers");
        if (dropped == 0 && rounds.size() > 1) {
            problems.add("No cut dropped a packet between servers. Do they connect from the address of --host?");
        }
        return problems;
    }

    private void suffer(long seed, List<List<Step>> rounds) throws InterruptedException, ExecutionException {
        cluster.launch();
        cluster.awaitReady();
        for (Workload workload : workloads) {
            workload.start(seed);
        }
        awaitProgress();
        for (List<Step> round : rounds) {
            nemesis.run(round);
            awaitProgress();
        }
        cluster.awaitReady();
        for (Workload workload : workloads) {
            workload.quiesce();
        }
        await(
                "rest",
                workloads.stream()
                        .<Supplier<List<String>>>map(workload -> () -> named(workload, workload.unsettled()))
                        .toList());
    }

    private void awaitProgress() throws InterruptedException {
        List<Supplier<List<String>>> watches = new ArrayList<>();
        for (Workload workload : workloads) {
            Supplier<List<String>> watch = workload.watchProgress();
            watches.add(() -> named(workload, watch.get()));
        }
        await("progress of every client", watches);
    }

    private void await(String goal, List<Supplier<List<String>>> obstacles) throws InterruptedException {
        long start = System.nanoTime();
        String last = "";
        while (true) {
            nemesis.requireAllAlive();
            List<String> left =
                    obstacles.stream().flatMap(each -> each.get().stream()).toList();
            Duration waited = Duration.ofNanos(System.nanoTime() - start);
            if (left.isEmpty()) {
                journal.note(goal + " after " + waited.toMillis() + " ms" + last);
                return;
            }
            if (waited.compareTo(PATIENCE) > 0) {
                workloads.forEach(
                        workload -> named(workload, workload.unsettled()).forEach(journal::note));
                throw new IllegalStateException("No " + goal + " in a healed cluster within " + PATIENCE.toSeconds()
                        + " s:\n  " + String.join("\n  ", left));
            }
            last = "; last was " + left.getFirst();
            Thread.sleep(100);
        }
    }

    private static List<String> named(Workload workload, List<String> lines) {
        return lines.stream().map(line -> workload.name() + ": " + line).toList();
    }
}
