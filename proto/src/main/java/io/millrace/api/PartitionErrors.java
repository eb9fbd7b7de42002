package io.millrace.api;

import io.millrace.v1.ErrorReason;

/** Failures about a partition that several parts of the server give in the same words. */
public final class PartitionErrors {
    private PartitionErrors() {}

    /** Returns {@code PARTITION_NOT_FOUND} for a topic that has this many partitions. */
    public static MillraceException notFound(String topic, int partition, int partitions) {
        return new MillraceException(
                        ErrorReason.ERROR_REASON_PARTITION_NOT_FOUND,
                        "topic " + Text.quote(topic) + " has no partition " + partition + "; use "
                                + (partitions == 1 ? "0" : "0 to " + (partitions - 1)))
                .with("topic", topic)
                .with("partition", partition)
                .with("partitions", partitions);
    }

    /** Returns {@code OFFSET_OUT_OF_RANGE} for a log whose valid offsets are {@code start} to {@code end}. */
    public static MillraceException outOfRange(String topic, int partition, long offset, long start, long end) {
        return new MillraceException(
                        ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE,
                        "offset " + offset + " is outside partition " + partition + " of topic " + Text.quote(topic)
                                + "; use an offset from " + start + " to " + end)
                .with("topic", topic)
                .with("partition", partition)
                .with("log_start_offset", start)
                .with("high_watermark", end);
    }
}
