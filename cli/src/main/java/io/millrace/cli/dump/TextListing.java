package io.millrace.cli.dump;

import io.millrace.api.Text;
import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.volume.VolumeIdentity;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.LineBuffer;
import io.millrace.cli.print.RecordPrinter;
import io.millrace.cli.print.TextPrinter;
import io.millrace.cli.print.TextPrinter.Field;
import io.millrace.v1.Topic;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** An indented outline for people. Records are always escaped, so that each takes one line. */
final class TextListing implements Listing {
    private final LineBuffer out;
    private final TextPrinter records;

    TextListing(LineBuffer out) {
        this.out = out;
        this.records = new TextPrinter(out, List.of(Field.OFFSET, Field.TIMESTAMP, Field.KEY, Field.HEADERS), true);
    }

    @Override
    public void volume(Path directory, VolumeIdentity identity) {
        line("volume " + directory);
        line("  id " + identity.volumeId() + ", broker " + identity.brokerId() + ", cluster " + identity.clusterId());
    }

    @Override
    public void partition(Path directory, @Nullable Topic topic, int partition, long startOffset) {
        String owner = topic == null
                ? "an unknown topic"
                : topic.getName() + (topic.hasDeletedAtMs() ? " (in the trash)" : "");
        line("partition " + (partition < 0 ? "" : partition + " ") + "of " + owner + ", from offset " + startOffset
                + ", in " + directory);
    }

    @Override
    public void batch(Path file, int position, RecordBatch batch) {
        if (position == 0) {
            line("  in " + file.getFileName() + ":");
        }
        String place = position + ": " + offsets(batch.baseOffset(), batch.nextOffset());
        if (batch.isFiller()) {
            line("    filler at " + place + ", removed by compaction, leader epoch " + batch.leaderEpoch());
            return;
        }
        if (batch.isControl()) {
            Markers.Span span = Markers.span(batch);
            line("    " + (Markers.isCommit(batch) ? "commit" : "abort") + " marker at " + position + ": offset "
                    + batch.baseOffset() + (span == null ? "" : ", from offset " + span.firstOffset())
                    + ", leader epoch " + batch.leaderEpoch() + ", at " + Figures.time(batch.maxTimestamp())
                    + ", producer " + batch.producerId() + " epoch " + batch.producerEpoch() + " decision "
                    + Markers.number(batch));
            return;
        }
        line("    batch at " + place + ", "
                + (batch.isThinned() ? "compacted to " + Figures.count(batch.recordCount(), "record") + ", " : "")
                + Figures.size(batch.sizeInBytes()) + ", compression "
                + batch.compression().name().toLowerCase(Locale.ROOT)
                + ", leader epoch " + batch.leaderEpoch()
                + (batch.maxTimestamp() < 0 ? "" : ", until " + Figures.time(batch.maxTimestamp()))
                + (batch.producerId() < 0
                        ? ""
                        : ", producer " + batch.producerId() + " epoch " + batch.producerEpoch() + " sequence "
                                + batch.baseSequence())
                + (batch.isTransactional() ? ", in a transaction" : ""));
    }

    @Override
    public void record(RecordPrinter.Content record) {
        out.print("      ");
        records.print(record);
    }

    @Override
    public void segment(Segment segment) {
        line("  segment " + segment.file().getFileName() + ": " + offsets(segment.baseOffset(), segment.nextOffset())
                + ", " + contents(segment.records(), segment.batches(), segment.sizeBytes()));
        out.flush();
    }

    @Override
    public void problem(Path file, String description) {
        line("  PROBLEM in " + file.getFileName() + ": " + description);
    }

    @Override
    public void totals(Totals totals) {
        line("total: " + Figures.count(totals.segments(), "segment") + ", "
                + contents(totals.records(), totals.batches(), totals.sizeBytes()) + ", "
                + Figures.count(totals.problems(), "problem"));
    }

    private static String offsets(long first, long next) {
        return next <= first ? "no offsets" : "offsets " + first + " to " + (next - 1);
    }

    private static String contents(long records, long batches, long sizeBytes) {
        return Figures.count(records, "record") + " in " + batches + (batches == 1 ? " batch, " : " batches, ")
                + Figures.size(sizeBytes);
    }

    private void line(String text) {
        out.print(Text.escape(text));
        out.endLine();
    }
}
