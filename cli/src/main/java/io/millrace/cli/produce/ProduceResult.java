package io.millrace.cli.produce;

import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import org.jspecify.annotations.Nullable;

/**
 * What became of the input.
 *
 * @param writtenBefore the records before the stop, all of which are written
 * @param writtenLater the records after the stop that are written all the same
 * @param unknown the records from the stop on that may or may not be written
 * @param bytes the size of the lines that are written
 * @param stop null if all of the input is written
 */
record ProduceResult(
        long writtenBefore,
        long writtenLater,
        long unknown,
        long bytes,
        @Nullable Stop stop) {
    /** The first line that is not known to be written. */
    record Stop(long line, boolean uncertain, CommandFailure cause) {}

    /** Without acknowledgements, all that can be said of a record is that it was sent. */
    private static String verb(boolean acknowledged) {
        return acknowledged ? "written" : "sent";
    }

    String summary(String topic, boolean acknowledged, long blankLines) {
        return Figures.count(writtenBefore, "record") + " (" + Figures.size(bytes) + ") " + verb(acknowledged) + " to "
                + topic + (acknowledged ? "" : " without acknowledgement")
                + (blankLines == 0 ? "" : "; " + Figures.count(blankLines, "blank line") + " skipped");
    }

    @Nullable
    CommandFailure failure(boolean acknowledged) {
        if (stop == null) {
            return null;
        }
        String verb = verb(acknowledged);
        StringBuilder text = new StringBuilder("line " + stop.line)
                .append(stop.uncertain ? " may or may not have been " : " was not ")
                .append(verb + ": " + stop.cause.getMessage() + "; ")
                .append(were(writtenBefore, "record") + verb + " before it");
        long unknownLater = unknown - (stop.uncertain ? 1 : 0);
        if (writtenLater > 0) {
            text.append("; " + were(writtenLater, "later record") + verb + " too"
                    + (acknowledged ? ", to other partitions" : ""));
        }
        if (unknownLater > 0) {
            text.append("; " + Figures.count(unknownLater, "later record") + " may or may not have been " + verb);
        }
        if (writtenLater == 0 && unknownLater == 0) {
            text.append(", and none after it");
        }
        // Exit code 2 promises that mending the line and going on from there is all it takes.
        boolean cleanCut = writtenLater == 0 && unknown == 0;
        return new CommandFailure(cleanCut ? stop.cause.exitCode() : CommandFailure.FAILED, text.toString());
    }

    Json json(String topic, long blankLines) {
        return new Json()
                .put("topic", topic)
                .put("written", writtenBefore + writtenLater)
                .put("unknown", unknown)
                .put("bytes", bytes)
                .put("blankLines", blankLines)
                .put(
                        "failure",
                        stop == null
                                ? null
                                : new Json()
                                        .put("line", stop.line)
                                        .put("writtenBefore", writtenBefore)
                                        .put("message", stop.cause.getMessage()));
    }

    private static String were(long count, String noun) {
        return Figures.count(count, noun) + (count == 1 ? " was " : " were ");
    }
}
