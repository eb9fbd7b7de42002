package io.millrace.cli.dump;

import io.millrace.batch.RecordBatch;
import io.millrace.broker.volume.VolumeIdentity;
import io.millrace.cli.print.RecordPrinter;
import io.millrace.v1.Topic;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Prints findings as they come, since a volume may hold more than memory does. */
interface Listing {
    /** The sound part of a segment, and the size of its whole file. */
    record Segment(Path file, long baseOffset, long nextOffset, long sizeBytes, long batches, long records) {}

    record Totals(long segments, long batches, long records, long sizeBytes, long problems) {}

    void volume(Path directory, VolumeIdentity identity);

    void partition(Path directory, @Nullable Topic topic, int partition, long startOffset);

    void batch(Path file, int position, RecordBatch batch);

    void record(RecordPrinter.Content record);

    /** Follows the segment's batches. */
    void segment(Segment segment);

    void problem(Path file, String description);

    void totals(Totals totals);
}
