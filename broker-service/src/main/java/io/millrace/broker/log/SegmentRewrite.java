package io.millrace.broker.log;

import io.millrace.base.Disk;
import io.millrace.base.DiskFullException;
import io.millrace.base.Invariant;
import io.millrace.batch.RecordBatch;
import io.millrace.internal.v1.Replacements;
import io.millrace.internal.v1.SegmentSummary;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes, beside the log, the segment that is to take the place of one or several. Its methods block. */
final class SegmentRewrite {
    private static final int BUFFER_BYTES = 256 << 10;
    // One sync of a whole segment would hold up those that writers wait for.
    private static final int SYNC_BYTES = 32 << 20;

    private final Disk disk;
    private final DiskSpace space;
    private final Path directory;
    private final long number;
    private final Segment segment;
    private final List<Segment> replaced = new ArrayList<>();
    private final ByteBuffer buffer;
    // Held back, as the next batch may lengthen it.
    private @Nullable RecordBatch filler;
    private long writtenBytes;
    private long syncedBytes;

    SegmentRewrite(OpenFiles files, LogContents contents, DiskSpace space, Segment first) throws IOException {
        this.space = space;
        disk = files.disk();
        directory = contents.directory();
        number = contents.compaction().state().getSwapNumber() + 1;
        segment = new Segment(
                files.handle(LogFile.SWAP.in(directory, number)),
                files.handle(LogFile.SWAP_INDEX.in(directory, number)),
                files.handle(LogFile.SWAP_ABORTS.in(directory, number)),
                Segment.empty(first.baseOffset()));
        buffer = ByteBuffer.allocate(Math.min(BUFFER_BYTES, first.sizeBytes() + (4 << 10)));
        replaced.add(first);
        SegmentSwap.deleteFiles(disk, directory, number);
    }

    Segment first() {
        return replaced.getFirst();
    }

    long endOffset() {
        return replaced.getLast().nextOffset();
    }

    long sizeBytes() {
        return segment.sizeBytes();
    }

    /** Notes that the next batches come from {@code next}. */
    void include(Segment next) {
        replaced.add(next);
    }

    /** Adds the batch that follows the last, and returns by how many bytes the segment has grown. */
    int add(RecordBatch batch) throws IOException {
        int before = segment.sizeBytes();
        if (filler != null
                && batch.isFiller()
                && batch.leaderEpoch() == filler.leaderEpoch()
                && batch.lastOffset() - filler.baseOffset() < Integer.MAX_VALUE) {
            filler.span(filler.baseOffset(), batch.nextOffset());
            return 0;
        }
        writeFiller();
        if (batch.isFiller()) {
            // A copy, since the batch lies in an array that the next read overwrites.
            byte[] bytes = new byte[RecordBatch.HEADER_BYTES];
            batch.buffer().get(bytes);
            filler = RecordBatch.at(bytes, 0);
        } else {
            write(batch);
        }
        return segment.sizeBytes() - before;
    }

    /** Makes the files' bytes durable. */
    SegmentSwap finish(Replacements replacements) throws IOException {
        writeFiller();
        drain();
        Invariant.check(segment.nextOffset() == endOffset(), "a compacted segment ends early");
        sync(segment.file());
        segment.index().spill();
        try {
            sync(segment.index().file());
        } catch (NoSuchFileException _) {
            // A small segment has no index, and a missing one is rebuilt.
        }
        segment.close();
        SegmentSummary summary = segment.summary().toBuilder()
                .setFirstAppendMs(first().extent().firstAppendMs())
                .setLastAppendMs(replaced.stream()
                        .mapToLong(old -> old.extent().lastAppendMs())
                        .reduce(Long.MIN_VALUE, Math::max))
                .build();
        return new SegmentSwap(disk, directory, number, List.copyOf(replaced), summary, replacements);
    }

    void discard() throws IOException {
        segment.close();
        SegmentSwap.deleteFiles(disk, directory, number);
    }

    private void writeFiller() throws IOException {
        if (filler != null) {
            write(filler);
            filler = null;
        }
    }

    private void write(RecordBatch batch) throws IOException {
        Invariant.check(batch.baseOffset() == segment.nextOffset(), "a compacted batch leaves a gap");
        if (sizeBytes() + batch.sizeInBytes() > Integer.MAX_VALUE) {
            throw new IOException("the segment grows past 2 GiB when its batches are compressed again");
        }
        if (batch.sizeInBytes() > buffer.remaining()) {
            drain();
        }
        if (batch.sizeInBytes() > buffer.remaining()) {
            write(batch.buffer());
        } else {
            buffer.put(batch.buffer());
        }
        segment.admit(batch, 0);
    }

    private void write(ByteBuffer bytes) throws IOException {
        int length = bytes.remaining();
        if (!space.tryBorrow(length)) {
            throw new DiskFullException("the disk has no room for a compacted copy of a segment", null);
        }
        try (OpenFiles.Lease lease = segment.file().lease(Disk.Mode.CREATE)) {
            lease.file().write(bytes, writtenBytes);
            writtenBytes += length;
            if (writtenBytes - syncedBytes >= SYNC_BYTES) {
                lease.file().sync();
                syncedBytes = writtenBytes;
            }
        }
    }

    private void drain() throws IOException {
        write(buffer.flip());
        buffer.clear();
    }

    private static void sync(OpenFiles.Handle file) throws IOException {
        try (OpenFiles.Lease lease = file.lease(Disk.Mode.WRITE)) {
            lease.file().sync();
        }
    }
}
