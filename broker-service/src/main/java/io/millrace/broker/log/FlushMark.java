package io.millrace.broker.log;

import io.millrace.base.DamagedFileException;
import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import io.millrace.base.DiskFullException;
import io.millrace.base.Envelope;
import io.millrace.base.WholeFiles;
import io.millrace.internal.v1.EpochStart;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * How far the last fsync reached. It is written after that fsync and not synced itself, so it may be stale or lost,
 * but never claims too much. Between checkpoints, it is what tells damage to acknowledged records from a torn tail.
 *
 * @param epochs the last of those that begin below the offset. No checksum covers a batch's epoch, and a damaged batch
 *     has none to read, but followers truncate by the history.
 */
record FlushMark(long offset, long segmentBaseOffset, int position, EpochHistory epochs) {
    static final String FILE_NAME = "flushed";
    static final FlushMark NONE = new FlushMark(0, -1, 0, new EpochHistory(List.of()));
    private static final Envelope ENVELOPE = new Envelope("MFLU", 1);
    // The size is fixed, and a copy fits a sector, as the file is overwritten in place.
    private static final int MAX_EPOCHS = 32;
    private static final int PAYLOAD_BYTES = 24 + 12 * MAX_EPOCHS;
    private static final int COPY_BYTES = ENVELOPE.wrap(new byte[PAYLOAD_BYTES]).remaining();
    // A write that a crash cuts short garbles one copy at most.
    private static final int SECOND_COPY_AT = 512;

    /** Reads the further of the sound copies, and writes it over one that is torn, so that both are never torn at once. */
    static FlushMark recover(Disk disk, Path directory) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        byte[] bytes = Arrays.copyOf(WholeFiles.read(disk, file), SECOND_COPY_AT + COPY_BYTES);
        FlushMark first = parse(bytes, 0, file);
        FlushMark second = parse(bytes, SECOND_COPY_AT, file);
        FlushMark mark = first.offset >= second.offset && !first.equals(NONE) ? first : second;
        if (!first.equals(second)) {
            mark.tryWrite(disk, directory, false);
        }
        return mark;
    }

    /** Gives the file its room before there are records, so that it can be written on a disk that fills up later. */
    static void reserve(Disk disk, Path directory) throws IOException {
        try (DiskFile file = disk.open(directory.resolve(FILE_NAME), Disk.Mode.CREATE)) {
            long size = file.size();
            if (size < SECOND_COPY_AT + COPY_BYTES) {
                file.write(ByteBuffer.allocate((int) (SECOND_COPY_AT + COPY_BYTES - size)), size);
            }
        }
    }

    private static FlushMark parse(byte[] copies, int at, Path file) throws IOException {
        try {
            ByteBuffer bytes = ByteBuffer.wrap(ENVELOPE.unwrap(Arrays.copyOfRange(copies, at, at + COPY_BYTES), file));
            long offset = bytes.getLong();
            long segmentBaseOffset = bytes.getLong();
            int position = bytes.getInt();
            List<EpochStart> starts = new ArrayList<>();
            for (int count = bytes.getInt(); count > 0; count--) {
                starts.add(EpochStart.newBuilder()
                        .setLeaderEpoch(bytes.getInt())
                        .setOffset(bytes.getLong())
                        .build());
            }
            return new FlushMark(offset, segmentBaseOffset, position, new EpochHistory(starts));
        } catch (DamagedFileException _) {
            return NONE;
        }
    }

    /** Whether the mark knows the epoch of the record at {@code at}, and it is another. */
    boolean contradicts(long at, int epoch) {
        return at < offset && epochs.epochAt(at) != EpochHistory.NO_EPOCH && epochs.epochAt(at) != epoch;
    }

    /** Writes the mark in place, and returns false if there was no room. The one that is there is then still true. */
    boolean tryWrite(Disk disk, Path directory, boolean durably) throws IOException {
        try (DiskFile file = disk.open(directory.resolve(FILE_NAME), Disk.Mode.CREATE)) {
            return tryWrite(file, durably);
        } catch (DiskFullException _) {
            return false;
        }
    }

    boolean tryWrite(DiskFile file, boolean durably) throws IOException {
        try {
            file.write(toBytes(), 0);
        } catch (DiskFullException _) {
            return false;
        }
        if (durably) {
            file.sync();
        }
        return true;
    }

    ByteBuffer toBytes() {
        List<EpochStart> below = epochs.starts().reversed().stream()
                .filter(start -> start.getOffset() < offset)
                .limit(MAX_EPOCHS)
                .toList();
        ByteBuffer bytes = ByteBuffer.allocate(PAYLOAD_BYTES)
                .putLong(offset)
                .putLong(segmentBaseOffset)
                .putInt(position)
                .putInt(below.size());
        below.reversed().forEach(start -> bytes.putInt(start.getLeaderEpoch()).putLong(start.getOffset()));
        byte[] copy = ENVELOPE.wrap(bytes.array()).array();
        return ByteBuffer.allocate(SECOND_COPY_AT + COPY_BYTES).put(0, copy).put(SECOND_COPY_AT, copy);
    }
}
