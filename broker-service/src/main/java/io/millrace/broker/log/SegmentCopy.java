package io.millrace.broker.log;

import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import io.millrace.base.WholeFiles;
import io.millrace.batch.RecordBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A sound copy of a damaged or missing segment, put together batch by batch beside the log. Its methods block. */
public final class SegmentCopy {
    static final String FILE_NAME = "repair" + WholeFiles.UNFINISHED_SUFFIX;

    private final Disk disk;
    private final Path file;
    private final Path original;
    private final EpochHistory epochs;
    private final long originalBaseOffset;
    private final long logStart;
    private final long endOffset;
    private long baseOffset;
    private long nextOffset;
    private long sizeBytes;
    // The start of a batch in the damaged segment, up to which that has been used.
    private int ownPosition;
    private long ownOffset;
    // Where the sound batches that lead up to the damaged segment's end begin, once that has been searched for.
    private @Nullable IndexEntry soundTail;

    SegmentCopy(Disk disk, LogContents log, long baseOffset, long endOffset) {
        this.disk = disk;
        this.baseOffset = baseOffset;
        this.endOffset = endOffset;
        epochs = log.epochs();
        logStart = log.startOffset();
        original = LogFile.SEGMENT.in(log.directory(), baseOffset);
        file = log.directory().resolve(FILE_NAME);
        originalBaseOffset = baseOffset;
        ownOffset = baseOffset;
        nextOffset = baseOffset;
    }

    /** Where the segment that this replaces begins. */
    public long originalBaseOffset() {
        return originalBaseOffset;
    }

    /** The next offset that the log cannot do without. Peers may have dropped the deleted records before it. */
    public long neededOffset() {
        return Math.max(nextOffset, logStart);
    }

    long baseOffset() {
        return baseOffset;
    }

    Path file() {
        return file;
    }

    public long nextOffset() {
        return nextOffset;
    }

    public long endOffset() {
        return endOffset;
    }

    /** How large the copy will be, if the segment that it replaces is there. */
    public long expectedBytes() throws IOException {
        return disk.exists(original) ? disk.size(original) : 0;
    }

    public void discard() throws IOException {
        disk.delete(file);
    }

    /** Adds about {@code maxBytes} of the damaged segment's own batches, and returns false if the next one is not sound. */
    public boolean addOwn(int maxBytes) throws IOException {
        long before = sizeBytes;
        try (DiskFile own = disk.open(original, Disk.Mode.WRITE);
                DiskFile copy = disk.open(file, Disk.Mode.CREATE)) {
            copy.truncate(sizeBytes);
            BatchScanner scanner = seekOwn(own);
            for (RecordBatch batch = scanner.batch();
                    batch != null
                            && sizeBytes - before < maxBytes
                            && (batch.baseOffset() == nextOffset || batch.isFiller())
                            && batch.nextOffset() <= endOffset
                            && batch.leaderEpoch() == epochs.epochAt(batch.baseOffset());
                    batch = scanner.batch()) {
                Batches.trimTo(batch.buffer(), nextOffset);
                write(copy, batch);
                scanner.advance(batch);
            }
            ownPosition = scanner.position();
            ownOffset = scanner.offset();
        } catch (NoSuchFileException _) {
            // Peers have to give all of it.
        }
        return sizeBytes > before;
    }

    /** Returns a scanner at the own batch that holds the next offset, or at the damage that hides it. */
    private BatchScanner seekOwn(DiskFile own) throws IOException {
        BatchScanner scanner = scan(own, ownPosition, ownOffset);
        if (scanner.skipTo(nextOffset) != null || scanner.offset() == nextOffset) {
            return scanner;
        }
        // Unless either has compacted them, a peer's batches have the sizes of those that they replace.
        BatchScanner alike = scan(own, (int) sizeBytes, nextOffset);
        if (alike.batch() != null) {
            return alike;
        }
        if (soundTail == null) {
            int size = (int) Math.min(own.size(), Integer.MAX_VALUE);
            BatchScanner run = BatchScanner.soundRunAfter(own, scanner.position(), scanner.offset(), size, endOffset);
            soundTail =
                    run == null ? new IndexEntry(endOffset, size, 0) : new IndexEntry(run.offset(), run.position(), 0);
        }
        if (soundTail.offset() <= nextOffset) {
            scanner = scan(own, soundTail.position(), soundTail.offset());
            // Headers suffice to pass a batch whose records are damaged too: the run has shown them to be right.
            for (RecordBatch batch = scanner.header();
                    batch != null && batch.nextOffset() <= nextOffset;
                    batch = scanner.header()) {
                scanner.advance(batch);
            }
            soundTail = new IndexEntry(scanner.offset(), scanner.position(), 0);
        }
        return scanner;
    }

    private static BatchScanner scan(DiskFile own, int position, long offset) throws IOException {
        return new BatchScanner(own, position, offset, own.size(), BatchScanner.BULK_WINDOW_BYTES);
    }

    /**
     * Adds those of {@code batches} that belong to the segment. They must be sound, and begin at the next offset or with
     * the batch that holds the log's start. The copy then begins there.
     */
    public void add(ByteBuffer batches) throws IOException {
        Batches.trimTo(batches, nextOffset);
        RecordBatch first = Batches.in(batches).getFirst();
        if (nextOffset <= logStart
                && first.baseOffset() != nextOffset
                && first.baseOffset() <= logStart
                && logStart < first.nextOffset()) {
            baseOffset = first.baseOffset();
            nextOffset = baseOffset;
            sizeBytes = 0;
        }
        long before = nextOffset;
        try (DiskFile copy = disk.open(file, Disk.Mode.CREATE)) {
            copy.truncate(sizeBytes);
            for (RecordBatch batch : Batches.check(batches, nextOffset)) {
                if (batch.isFiller() && batch.baseOffset() < endOffset && endOffset < batch.nextOffset()) {
                    batch.span(batch.baseOffset(), endOffset);
                }
                if (batch.nextOffset() <= endOffset) {
                    write(copy, batch);
                }
            }
        }
        if (nextOffset == before) {
            throw new IOException("no batch for offset " + nextOffset + " fits the segment");
        }
    }

    private void write(DiskFile copy, RecordBatch batch) throws IOException {
        if (sizeBytes + batch.sizeInBytes() > Integer.MAX_VALUE) {
            throw new IOException("the records do not fit one segment until the peers have compacted them");
        }
        copy.write(batch.buffer(), sizeBytes);
        sizeBytes += batch.sizeInBytes();
        nextOffset = batch.nextOffset();
        if (nextOffset == endOffset) {
            copy.sync();
        }
    }
}
