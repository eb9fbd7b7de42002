package io.millrace.faults.endurance;

import io.millrace.tests.ServerProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Samples what each server holds during a run, and judges those that lived through all of it. */
public final class Footprints {
    /**
     * What the servers need to be measured, beside the collector and compilers that they ship with.
     * A heap that is touched at the start keeps its growth out of resident memory.
     * A full collection must leave no dead objects in place, as it otherwise does to save copying.
     * A lost buffer can hide in a pool's chunk for long, so Netty also follows one buffer in 16 and logs if it is lost.
     */
    public static final String JAVA_OPTIONS =
            ServerProcess.FOUR_CORES + " -Xms256m -Xmx256m -XX:+AlwaysPreTouch -XX:NativeMemoryTracking=summary"
                    + " -XX:MarkSweepDeadRatio=0 -Dio.netty.leakDetection.level=simple -Dio.netty.leakDetection.samplingInterval=16";

    private static final String NETTY_LEAK = "LEAK: ";

    private final Map<ServerProcess, List<Sample>> samples = new LinkedHashMap<>();
    private final Path directory;
    private final Consumer<String> journal;
    private final List<String> failures = new ArrayList<>();
    private long startNanos;
    private int rounds;

    /** Keeps each sample's details in {@code directory}. */
    public Footprints(List<ServerProcess> servers, Path directory, Consumer<String> journal) throws IOException {
        servers.forEach(server -> samples.put(server, new ArrayList<>()));
        this.directory = Files.createDirectories(directory);
        this.journal = journal;
    }

    /** Returns the time since the first sample. */
    public Duration elapsed() {
        return rounds == 0 ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - startNanos);
    }

    /** Samples every server, each of which must be ready. */
    public void sample() {
        if (rounds++ == 0) {
            startNanos = System.nanoTime();
        }
        samples.forEach((server, taken) -> {
            try {
                Path details = directory.resolve("%s-%03d.txt".formatted(server.name(), rounds));
                taken.add(Probe.take(server.pid(), server.dataDirectory(), details));
                journal.accept(Stream.of(Measure.values())
                        .map(measure -> String.format(
                                Locale.ROOT, "%s %.1f", measure, taken.getLast().get(measure)))
                        .collect(Collectors.joining(
                                ", ", "minute " + elapsed().toMinutes() + ", " + server.name() + ": ", "")));
            } catch (IOException | AssertionError e) {
                failures.add(server.name() + " could not be measured: " + e);
                journal.accept("PROBLEM " + failures.getLast());
            }
        });
    }

    /** Returns the figures in Markdown. */
    public String table() {
        List<String> lines = new ArrayList<>();
        lines.add(row("Process", Stream.of(Measure.values()).map(measure -> measure.title), "Verdict"));
        lines.add("|" + "---|".repeat(Measure.values().length + 2));
        samples.forEach((server, taken) -> {
            if (!taken.isEmpty()) {
                Stream<String> trends = Stream.of(Measure.values())
                        .map(measure -> Trend.of(measure, taken).toString());
                lines.add(row(server.name(), trends, verdict(taken)));
            }
        });
        lines.add("Early → late (peak), from " + rounds + " samples.");
        return String.join("\n", lines);
    }

    /** Returns whether there are enough samples to judge growth. */
    public boolean isJudged() {
        return rounds >= Trend.FEWEST_SAMPLES;
    }

    /** Returns the leaks, and the samples that could not be taken. */
    public List<String> problems() {
        List<String> problems = new ArrayList<>(failures);
        samples.forEach((server, taken) -> {
            if (isOneProcess(taken) && taken.size() >= Trend.FEWEST_SAMPLES) {
                Trend.leaks(taken)
                        .forEach(leak -> problems.add(server.name() + " grows in " + leak.measure() + ": " + leak));
            }
            server.log()
                    .lines()
                    .filter(line -> line.contains(NETTY_LEAK))
                    .findFirst()
                    .ifPresent(line -> problems.add(server.name() + " lost a buffer: " + line));
        });
        return problems;
    }

    private static String verdict(List<Sample> taken) {
        if (!isOneProcess(taken)) {
            return "Restarted";
        }
        if (taken.size() < Trend.FEWEST_SAMPLES) {
            return "Too short to judge";
        }
        return Trend.leaks(taken).isEmpty() ? "Flat" : "GROWS";
    }

    private static boolean isOneProcess(List<Sample> taken) {
        return taken.stream().map(Sample::pid).distinct().count() == 1;
    }

    private static String row(String first, Stream<String> middle, String last) {
        return middle.collect(Collectors.joining(" | ", "| " + first + " | ", " | " + last + " |"));
    }
}
