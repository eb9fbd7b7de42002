package io.millrace.cli.dump;

import io.millrace.api.MillraceException;
import io.millrace.broker.inspect.Inspection;
import io.millrace.cli.command.Subcommand;
import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.LineBuffer;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code millrace dump}. */
@Command(
        name = "dump",
        description = {
            "Show and check what is on a volume, without a server.",
            "It reads every batch, changes nothing, and exits with 1 if it finds damage."
        },
        footer = {
            "  millrace dump millrace-data",
            "  millrace dump millrace-data/topics/TOPIC_ID/0/00000000000000000000.log --records"
        })
public final class DumpCommand extends Subcommand {
    @Parameters(
            paramLabel = "SEGMENT|DIR",
            description = "A .log file, a partition's or topic's directory, or a whole data directory.")
    @SuppressWarnings("NullAway.Init")
    Path path;

    @Option(names = "--batches", description = "Also show each batch.")
    boolean batches;

    @Option(names = "--records", description = "Also show each batch and its records.")
    boolean records;

    @Override
    public void run() {
        LineBuffer out = new LineBuffer(console());
        Listing listing = wantsJson() ? new JsonListing(out) : new TextListing(out);
        Dump dump = new Dump(listing, batches || records, records);
        try {
            Inspection.run(path, dump);
            listing.totals(dump.totals());
        } catch (FileSystemException e) {
            throw CommandFailure.unreadable(Objects.requireNonNullElse(e.getFile(), path.toString()), e);
        } catch (IOException e) {
            throw CommandFailure.failed(String.valueOf(e.getMessage()));
        } catch (MillraceException e) {
            throw CommandFailure.failed(e.getMessage());
        } finally {
            out.flush();
        }
        if (dump.totals().problems() > 0) {
            throw CommandFailure.failed(
                    "found " + Figures.count(dump.totals().problems(), "problem")
                            + "; one at the very end of a partition can be a write that is under way or that a crash cut short");
        }
    }
}
