package io.millrace.cli.consume;

import io.millrace.api.Text;
import io.millrace.cli.command.Partitions;
import io.millrace.cli.command.Subcommand;
import io.millrace.cli.command.TimeoutOption;
import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Descriptors;
import io.millrace.cli.console.LineBuffer;
import io.millrace.cli.print.JsonPrinter;
import io.millrace.cli.print.RecordPrinter;
import io.millrace.cli.print.TextPrinter;
import io.millrace.client.MillraceClient;
import io.millrace.client.Reader;
import io.millrace.client.ReaderOptions;
import io.millrace.client.StartPosition;
import io.millrace.v1.DescribeTopicResponse;
import io.millrace.v1.PartitionDescription;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code millrace consume}. */
@Command(
        name = "consume",
        description = {
            "Print a topic's records, and follow it.",
            "It prints each value and a newline, or with -o json the whole record as one object a line. TIME is"
                    + " ISO-8601 (2026-12-01T09:30:00Z; local time without a zone) or a duration ago (15m)."
        },
        footer = {
            "  millrace consume orders --until-end",
            "  millrace consume orders --from 15m --print timestamp,key",
            "  millrace consume orders --partition 2 --from 1500 --max 1 -o json"
        })
public final class ConsumeCommand extends Subcommand {
    @Parameters(paramLabel = "TOPIC", description = "The topic to read.")
    @SuppressWarnings("NullAway.Init")
    String topic;

    @Option(
            names = "--from",
            paramLabel = "START",
            description = "earliest (the default), latest, an offset or a TIME.")
    String from = "earliest";

    @Option(names = "--until-end", description = "Stop after the records that are there now.")
    boolean untilEnd;

    @Option(names = "--until", paramLabel = "TIME", description = "Stop before the first record of this time or later.")
    @Nullable
    String until;

    @Option(names = "--max", paramLabel = "N", description = "Stop after this many records.")
    long max = Window.NO_LIMIT;

    @Option(
            names = "--partition",
            paramLabel = "N",
            split = ",",
            hideParamSyntax = true,
            description = "Read only this partition; repeatable.")
    List<Integer> partitions = List.of();

    @Option(
            names = "--print",
            paramLabel = "FIELDS",
            split = ",",
            hideParamSyntax = true,
            description = "Also print these, with tabs between: key,partition,offset,timestamp,headers.")
    List<TextPrinter.Field> fields = List.of();

    @Mixin
    TimeoutOption timeout = new TimeoutOption();

    @Override
    public void run() {
        if (max < 0) {
            throw CommandFailure.invalid("--max must not be negative");
        }
        Instant now = Instant.now();
        Window window = new Window(max, until == null ? Window.NO_LIMIT : time("--until", until, now, ""));
        ReaderOptions.Builder options = ReaderOptions.builder().from(start(now)).retryTimeout(timeout.value());
        if (!partitions.isEmpty()) {
            options.partitions(partitions);
        }
        server().use(client -> {
            checkPlace(client);
            try (Reader reader = client.reader(topic, options.build())) {
                if (untilEnd) {
                    window.endAt(reader.highWatermarks());
                }
                LineBuffer out = new LineBuffer(console());
                boolean toTerminal = console().isTerminal(Descriptors.STDOUT);
                RecordPrinter printer =
                        wantsJson() ? new JsonPrinter(out, toTerminal) : new TextPrinter(out, fields, toTerminal);
                new Follower(console(), reader, () -> client.listOffsets(topic), window).copyTo(printer, out);
            }
        });
    }

    private StartPosition start(Instant now) {
        if (from.equalsIgnoreCase("earliest")) {
            return StartPosition.earliest();
        }
        if (from.equalsIgnoreCase("latest")) {
            return StartPosition.latest();
        }
        if (startsAtOffset()) {
            return StartPosition.offset(Long.parseLong(from));
        }
        long startMs = time("--from", from, now, "earliest, latest, an offset, ");
        if (startMs > now.toEpochMilli()) {
            console().warn("--from is in the future; a partition with no record that late is read from its end");
        }
        if (until != null && time("--until", until, now, "") < startMs) {
            throw CommandFailure.invalid("--until is before --from; a duration counts back from now");
        }
        return StartPosition.time(Instant.ofEpochMilli(startMs));
    }

    private boolean startsAtOffset() {
        return from.matches("[0-9]{1,18}");
    }

    /** A reader would find these out only by reading, which an empty window never does. */
    private void checkPlace(MillraceClient client) {
        if (partitions.isEmpty() && !startsAtOffset()) {
            return;
        }
        DescribeTopicResponse description = client.admin().describeTopic(topic);
        List<PartitionDescription> chosen = partitions.isEmpty()
                ? description.getPartitionsList()
                : partitions.stream()
                        .map(number -> Partitions.require(description, number))
                        .toList();
        if (!startsAtOffset()) {
            return;
        }
        long offset = Long.parseLong(from);
        for (PartitionDescription log : chosen) {
            if (!log.hasError() && (offset < log.getLogStartOffset() || offset > log.getHighWatermark())) {
                throw CommandFailure.failed("offset " + offset + " is outside partition " + log.getPartition()
                        + ", which can be read from " + log.getLogStartOffset() + " to " + log.getHighWatermark()
                        + (chosen.size() > 1
                                ? "; each partition has its own offsets, so name one with --partition"
                                : ""));
            }
        }
    }

    private static long time(String option, String text, Instant now, String otherForms) {
        return Times.parse(text, now, ZoneId.systemDefault())
                .orElseThrow(() -> CommandFailure.invalid(
                        option + " " + Text.quote(text) + " is not " + otherForms + Times.FORMS));
    }
}
