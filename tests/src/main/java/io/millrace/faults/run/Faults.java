package io.millrace.faults.run;

import io.millrace.faults.Crew;
import io.millrace.faults.endurance.Footprints;
import io.millrace.faults.run.Schedule.Step;
import io.millrace.tests.Cluster;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What {@code ./dev faults} runs. The faults go to stderr as they happen, and the verdict to stdout. */
@Command(
        name = "./dev faults",
        description = "Kills, freezes and cuts off the processes of a cluster under load, and checks what clients saw.",
        sortOptions = false)
public final class Faults implements Callable<Integer> {
    private static final int MOST_FAULTS = 1_000;

    /** The histories are kept in memory, and the administrator's token lasts two hours. */
    private static final int MOST_MINUTES = 90;

    private static final int MINUTES_TO_JUDGE = 30;

    /** Growth shows only in a process that is never restarted. The controller lasts too. */
    private static final int LASTING_BROKERS = 2;

    private static final Duration ENDURANCE_PAUSE = Duration.ofMillis(800);

    @Option(names = "--faults", paramLabel = "N", description = "How many, up to 1,000 (default: 100).")
    int faults = 100;

    @Option(names = "--tls", description = "Use TLS, identities and a policy.")
    boolean tls;

    @Mixin
    Shared shared = new Shared();

    /** The flags of both kinds of run. */
    static final class Shared {
        @Option(names = "--seed", paramLabel = "N", description = "Chooses the faults (default: at random).")
        long seed = ThreadLocalRandom.current().nextLong(1_000_000);

        @Option(names = "--brokers", paramLabel = "N", description = "3 to 9 (default: 4).")
        int brokers = 4;

        @Option(names = "--keep", description = "Keep the logs and the data of a clean run too.")
        boolean keep;

        @Option(
                names = {"-h", "--help"},
                usageHelp = true,
                description = "Print this text.")
        boolean help;

        boolean isValid() {
            return brokers >= 3 && brokers <= 9;
        }

        @Override
        public String toString() {
            return "--seed " + seed + " --brokers " + brokers;
        }
    }

    private Faults() {}

    /** Takes the flags. */
    public static void main(String[] args) {
        System.exit(new CommandLine(new Faults()).execute(args));
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (faults < 0 || faults > MOST_FAULTS || !shared.isValid()) {
            System.err.println("faults: --faults is 0 to 1,000, and --brokers 3 to 9");
            return 2;
        }
        var run = new Run("--faults " + faults + (tls ? " --tls" : ""), shared, tls, Cluster.FRUGAL, Crew.PAUSE);
        return run.finish(
                run.suffer(Schedule.rounds(shared.seed, shared.brokers, faults).iterator(), () -> {}));
    }

    @Command(
            name = "endurance",
            description = "Runs for long with TLS, and also checks that memory, threads and open files stay flat.",
            sortOptions = false)
    int endurance(
            @Option(names = "--minutes", paramLabel = "N", defaultValue = "30", description = "1 to 90 (default: 30).")
                    int minutes,
            @Mixin Shared flags)
            throws IOException, InterruptedException {
        if (minutes < 1 || minutes > MOST_MINUTES || !flags.isValid()) {
            System.err.println("faults: --minutes is 1 to 90, and --brokers 3 to 9");
            return 2;
        }
        var run = new Run("endurance --minutes " + minutes, flags, true, Footprints.JAVA_OPTIONS, ENDURANCE_PAUSE);
        // Their growth is not judged, and compiling anew after each restart would take the cores from the others.
        run.cluster.brokers().stream()
                .skip(LASTING_BROKERS)
                .forEach(broker -> broker.addJavaOption("-XX:TieredStopAtLevel=1"));
        var footprints = new Footprints(run.cluster.servers(), run.directory.resolve("samples"), run.journal::note);
        Iterator<List<Step>> schedule = Schedule.sparing(flags.seed, flags.brokers, LASTING_BROKERS)
                .takeWhile(_ -> footprints.elapsed().toMinutes() < minutes)
                .iterator();

        List<String> problems = new ArrayList<>(run.suffer(schedule, footprints::sample));

        System.out.println(footprints.table());
        problems.addAll(footprints.problems());
        if (!footprints.isJudged() && minutes >= MINUTES_TO_JUDGE) {
            problems.add("The run has too few samples to judge growth");
        } else if (!footprints.isJudged()) {
            System.out.println("Growth is not judged in so short a run.");
        }
        return run.finish(problems);
    }
}
