package io.millrace.broker.log;

import io.millrace.base.DamagedFileException;
import io.millrace.base.Disk;
import io.millrace.base.Envelope;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/**
 * How far the last fsync reached. It is written after that fsync and not synced itself, so it may be stale or lost,
 * but never claims too much. Between checkpoints, it is what tells damage to acknowledged records from a torn tail.
 */
record FlushMark(long offset, long segmentBaseOffset, int position) {
    static final String FILE_NAME = "flushed";
    static final FlushMark NONE = new FlushMark(0, -1, 0);
    private static final Envelope ENVELOPE = new Envelope("MFLU", 1);

    static FlushMark read(Disk disk, Path directory) throws IOException {
        try {
            ByteBuffer bytes = ByteBuffer.wrap(ENVELOPE.read(disk, directory.resolve(FILE_NAME)));
            return new FlushMark(bytes.getLong(), bytes.getLong(), bytes.getInt());
        } catch (NoSuchFileException | DamagedFileException _) {
            return NONE;
        }
    }

    ByteBuffer toBytes() {
        return ENVELOPE.wrap(ByteBuffer.allocate(20)
                .putLong(offset)
                .putLong(segmentBaseOffset)
                .putInt(position)
                .array());
    }
}
