package io.millrace.cli.print;

import io.millrace.v1.Header;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Prints a record as one line. */
public interface RecordPrinter {
    /**
     * What is printed of a record.
     *
     * @param timestampMs negative if it has none
     */
    @SuppressWarnings("ArrayRecordComponent") // Only carries them; it is never compared or printed as a whole.
    record Content(
            int partition,
            long offset,
            long timestampMs,
            byte @Nullable [] key,
            byte @Nullable [] value,
            List<Header> headers) {}

    void print(Content record);
}
