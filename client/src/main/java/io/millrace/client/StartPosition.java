package io.millrace.client;

import io.millrace.api.MillraceException;
import io.millrace.v1.ListOffsetsRequest;
import io.millrace.v1.PartitionOffsets;
import java.time.Instant;
import java.util.function.ToLongFunction;

/** Where a reader starts in a partition. */
public final class StartPosition {
    private static final long NO_TIME = -1;

    private final ToLongFunction<PartitionOffsets> choice;
    private final long timestampMs;

    private StartPosition(ToLongFunction<PartitionOffsets> choice, long timestampMs) {
        this.choice = choice;
        this.timestampMs = timestampMs;
    }

    /** Starts at the earliest record that is still kept. */
    public static StartPosition earliest() {
        return new StartPosition(PartitionOffsets::getEarliest, NO_TIME);
    }

    /** Starts after the last record, and so reads only new ones. */
    public static StartPosition latest() {
        return new StartPosition(PartitionOffsets::getLatest, NO_TIME);
    }

    /** Starts at an offset. If a partition does not have it, {@link Reader#poll} throws {@code OFFSET_OUT_OF_RANGE}. */
    public static StartPosition offset(long offset) {
        if (offset < 0) {
            throw MillraceException.invalidField("offset", "is " + offset + ", and must not be negative");
        }
        return new StartPosition(offsets -> offset, NO_TIME);
    }

    /** Starts at the first record with this timestamp or a later one, or after the last record if there is none. */
    public static StartPosition time(Instant time) {
        if (time.isAfter(Instant.ofEpochMilli(Long.MAX_VALUE))) {
            return latest();
        }
        // Timestamps are whole milliseconds, so a fraction rounds up.
        long timestampMs =
                time.isBefore(Instant.EPOCH) ? 0 : time.plusNanos(999_999).toEpochMilli();
        return new StartPosition(PartitionOffsets::getOffsetAtTime, timestampMs);
    }

    void addTo(ListOffsetsRequest.Builder request) {
        if (timestampMs != NO_TIME) {
            request.setTimestampMs(timestampMs);
        }
    }

    long offsetIn(PartitionOffsets offsets) {
        return choice.applyAsLong(offsets);
    }
}
