package io.millrace.faults.group;

/** Something that a client of the group saw. Its time is its place in the history. */
sealed interface Event {
    int partition();

    /** A member was given a partition, to read from a committed offset. */
    record Assigned(String member, int partition, long epoch, long offset) implements Event {}

    /** A member is done with a record, and has yet to acknowledge it. */
    record Handled(String member, int partition, long epoch, long offset) implements Event {}

    /** A member was told that its offset is durable. */
    record Committed(String member, int partition, long epoch, long offset) implements Event {}

    /** A member was told that the commit with this metadata, which is unique, was not stored. */
    record Refused(String member, int partition, String metadata) implements Event {}

    /**
     * FetchOffsets gave this, with offset 0 for none.
     *
     * @param askedAt how many events the history had before the call
     */
    record Fetched(int partition, long offset, String metadata, int askedAt) implements Event {}
}
