package io.millrace.api;

/** The fixed limits of the API. */
public final class Limits {
    /** The longest topic name, in characters. */
    public static final int MAX_NAME_LENGTH = 249;

    /** The most partitions of one topic. */
    public static final int MAX_TOPIC_PARTITIONS = 10_000;

    /** The highest {@code maxBatchBytes} of a topic, and the most that any batch may decompress to. */
    public static final int MAX_BATCH_BYTES = 32 << 20;

    /** The largest request or response on the wire: the largest batch and room for its envelope. */
    public static final int MAX_MESSAGE_BYTES = MAX_BATCH_BYTES + (1 << 20);

    /** The most that the batches of one request may decompress to. */
    public static final int MAX_REQUEST_DECOMPRESSED_BYTES = 128 << 20;

    /** The most plain records in one request, so that their positions fit a response of 4 MiB. */
    public static final int MAX_REQUEST_RECORDS = 100_000;

    /** The most headers among the plain records of one request. */
    public static final int MAX_REQUEST_HEADERS = 500_000;

    /** The most headers of one record. */
    public static final int MAX_RECORD_HEADERS = 10_000;

    /** How many of a producer's latest batches a partition recognises when they are sent again. */
    public static final int REMEMBERED_BATCHES = 5;

    /** The most batches that one call of a named producer makes in a partition, which recognises them all. */
    public static final int MAX_NAMED_BATCHES = 256;

    /** The longest name of a group, a member's instance or its client, in UTF-8 bytes. */
    public static final int MAX_GROUP_NAME_BYTES = 255;

    /** The most topics that a member or a group's settings name. */
    public static final int MAX_GROUP_TOPICS = 1_000;

    /** The most members of one group. */
    public static final int MAX_GROUP_MEMBERS = 2_000;

    /** The longest pattern of topic names, in UTF-8 bytes. */
    public static final int MAX_PATTERN_BYTES = 1_000;

    /** The most metadata with one committed offset, in UTF-8 bytes. */
    public static final int MAX_OFFSET_METADATA_BYTES = 4_096;

    private Limits() {}
}
