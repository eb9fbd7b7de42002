package io.millrace.cli.consume;

import io.millrace.api.MillraceException;
import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Console;
import io.millrace.cli.console.Descriptors;
import io.millrace.cli.console.LineBuffer;
import io.millrace.cli.console.Progress;
import io.millrace.cli.print.RecordPrinter;
import io.millrace.client.ConsumerRecord;
import io.millrace.client.Reader;
import io.millrace.v1.PartitionOffsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Polls a reader and prints its records until the window is done. */
final class Follower {
    /** How soon an idle command notices a closed pipe, the time to stop at, or an end that holds no record. */
    static final Duration IDLE_POLL = Duration.ofMillis(200);

    private final Console console;
    private final Reader reader;
    private final Supplier<List<PartitionOffsets>> offsetsNow;
    private final Window window;
    private volatile Progress.Sample done = new Progress.Sample(0, 0, Double.NaN);

    Follower(Console console, Reader reader, Supplier<List<PartitionOffsets>> offsetsNow, Window window) {
        this.console = console;
        this.reader = reader;
        this.offsetsNow = offsetsNow;
        this.window = window;
    }

    void copyTo(RecordPrinter printer, LineBuffer out) {
        Map<Integer, Long> starts = positions();
        long bytes = 0;
        // The far end of a pipe is likely to write to the same terminal.
        try (var _ = Progress.start(console, () -> console.isFile(Descriptors.STDOUT), () -> done)) {
            for (Map<Integer, Long> positions = starts; !isDone(positions); positions = positions()) {
                done = new Progress.Sample(window.admitted(), bytes, window.share(starts, positions));
                List<ConsumerRecord> records = poll();
                for (ConsumerRecord record : records) {
                    if (window.admit(record.partition(), record.offset(), record.timestampMs())) {
                        bytes += printer.print(record);
                    }
                }
                out.flush();
                if (records.isEmpty()) {
                    console.requireReader();
                }
            }
        }
    }

    private boolean isDone(Map<Integer, Long> positions) {
        window.endIfDue(System.currentTimeMillis(), offsetsNow);
        return window.isDone(positions);
    }

    private List<ConsumerRecord> poll() {
        try {
            return reader.poll(IDLE_POLL);
        } catch (MillraceException e) {
            String next = e.metadata().get("next_readable_offset");
            if (next == null) {
                throw e;
            }
            throw CommandFailure.failed(e.getMessage() + " (to read on, use --partition "
                    + e.metadata().get("partition") + " --from " + next + ")");
        }
    }

    private Map<Integer, Long> positions() {
        return reader.positions().entrySet().stream()
                .collect(Collectors.toMap(Map.Entry::getKey, at -> at.getValue().offset()));
    }
}
