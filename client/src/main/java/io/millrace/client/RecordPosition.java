package io.millrace.client;

/**
 * Where a record was written.
 *
 * @param topic the topic's name
 * @param partition the partition's number
 * @param offset the record's offset, or -1 with {@code ACKS_NONE}
 * @param timestampMs the record's timestamp, which is the broker's on a {@code LogAppendTime} topic
 */
public record RecordPosition(String topic, int partition, long offset, long timestampMs) {}
