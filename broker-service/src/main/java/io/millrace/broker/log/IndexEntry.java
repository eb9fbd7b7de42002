package io.millrace.broker.log;

import io.millrace.batch.RecordBatch;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The start of a batch in a segment. All three fields rise along the segment, so one index finds offsets and times.
 *
 * @param maxTimestampBefore the greatest timestamp in the segment before this batch
 */
record IndexEntry(long offset, int position, long maxTimestampBefore) {
    static final int BYTES = 24;
    static final int VERSION = 1;

    /** The entry that every segment has without storing it. */
    static IndexEntry origin(long baseOffset) {
        return new IndexEntry(baseOffset, 0, RecordBatch.NO_TIMESTAMP);
    }

    /** Reads the entry at the buffer's position, or returns null if it fails its checksum. */
    static @Nullable IndexEntry read(ByteBuffer from, long baseOffset, int slot) {
        if (from.remaining() < BYTES) {
            return null;
        }
        IndexEntry entry = new IndexEntry(from.getLong(), from.getInt(), from.getLong());
        return from.getInt() == entry.checksum(baseOffset, slot) ? entry : null;
    }

    void write(ByteBuffer to, long baseOffset, int slot) {
        putFields(to).putInt(checksum(baseOffset, slot));
    }

    /** Covers where the entry belongs too, so that one from another slot, segment or version fails. */
    private int checksum(long baseOffset, int slot) {
        CRC32C crc = new CRC32C();
        crc.update(putFields(ByteBuffer.allocate(36))
                .putLong(baseOffset)
                .putInt(slot)
                .putInt(VERSION)
                .flip());
        return (int) crc.getValue();
    }

    private ByteBuffer putFields(ByteBuffer to) {
        return to.putLong(offset).putInt(position).putLong(maxTimestampBefore);
    }
}
