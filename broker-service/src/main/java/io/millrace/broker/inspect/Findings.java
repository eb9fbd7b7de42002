package io.millrace.broker.inspect;

import io.millrace.batch.RecordBatch;
import io.millrace.broker.volume.VolumeIdentity;
import io.millrace.v1.Topic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Receives what an {@link Inspection} finds, outermost first and in the order of offsets. */
public interface Findings {
    void volume(Path directory, VolumeIdentity identity) throws IOException;

    /**
     * Starts a partition.
     *
     * @param topic as the volume's copy of the metadata has it, if it does
     * @param startOffset records below it are deleted, though their segment may still be there
     */
    void partition(Path directory, Optional<Topic> topic, int partition, long startOffset) throws IOException;

    /** A sound batch of the segment that {@link #segment} reports next. It is valid only during the call. */
    void batch(Path file, int position, RecordBatch batch) throws IOException;

    /** Ends a segment. The offsets and counts cover its sound batches. */
    void segment(Path file, long baseOffset, long nextOffset, long sizeBytes, long batches, long records)
            throws IOException;

    /** Bytes or offsets that cannot be read. At the very end of a log, that can be a write that is unfinished. */
    void problem(Path file, String description) throws IOException;
}
