package io.millrace.cli.console;

import java.time.Duration;
import java.util.Locale;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** One line on stderr that shows how far a long command has come. It appears only on a terminal. */
public final class Progress implements AutoCloseable {
    private static final Duration FIRST_DRAW = Duration.ofMillis(500);
    private static final Duration REDRAW = Duration.ofMillis(200);
    private static final String ERASE_TO_END = "\033[K";

    /**
     * The work done so far.
     *
     * @param share of the whole, from 0 to 1, or NaN if the whole is not known
     */
    public record Sample(long records, long bytes, double share) {}

    private final Console console;
    private final long startNanos = System.nanoTime();
    private boolean drawn;
    private boolean closed;

    private Progress(Console console) {
        this.console = console;
    }

    /**
     * Starts to show what {@code work} returns, which another thread calls.
     *
     * @param wanted asked once the command has run for a while; false where the line would get in the way of records
     */
    public static Progress start(Console console, BooleanSupplier wanted, Supplier<Sample> work) {
        Progress progress = new Progress(console);
        Thread.ofPlatform().daemon().name("progress").start(() -> {
            try {
                Thread.sleep(FIRST_DRAW);
                boolean shown = console.isTerminal(Descriptors.STDERR)
                        && !"dumb".equals(console.variable("TERM"))
                        && wanted.getAsBoolean();
                while (shown && progress.draw(work.get())) {
                    Thread.sleep(REDRAW);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
        return progress;
    }

    static String describe(Sample sample, Duration elapsed) {
        long perSecond = (long) (sample.bytes() * 1000.0 / Math.max(1, elapsed.toMillis()));
        String share = Double.isNaN(sample.share())
                ? ""
                : String.format(Locale.ROOT, "%3d%%  ", (int) (100 * Math.min(1, sample.share())));
        return share + Figures.count(sample.records(), "record") + "  " + Figures.size(sample.bytes()) + "  "
                + Figures.size(perSecond) + "/s";
    }

    private synchronized boolean draw(Sample sample) {
        if (!closed) {
            Duration elapsed = Duration.ofNanos(System.nanoTime() - startNanos);
            console.printToStderr("\r" + describe(sample, elapsed) + ERASE_TO_END);
            drawn = true;
        }
        return !closed;
    }

    /** Erases the line for good. */
    @Override
    public synchronized void close() {
        if (drawn && !closed) {
            console.printToStderr("\r" + ERASE_TO_END);
        }
        closed = true;
    }
}
