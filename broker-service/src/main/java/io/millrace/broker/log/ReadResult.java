package io.millrace.broker.log;

import java.nio.ByteBuffer;

/** What a read of the log found. */
public sealed interface ReadResult {
    /** One or more whole batches, each of them checked. The first may begin before the offset that was asked for. */
    record Data(ByteBuffer batches, long nextOffset) implements ReadResult {}

    /** The offset lies below the log's start. */
    record Expired() implements ReadResult {}

    record Damaged(Damage damage) implements ReadResult {}
}
