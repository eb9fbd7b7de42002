package io.millrace.broker.log;

import io.millrace.base.DiskFile;
import io.millrace.base.Invariant;
import io.millrace.batch.RecordBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Walks the batches of a segment file and trusts none of its bytes. A batch's checksum leaves out its base offset, so
 * each batch must also start at the offset where the one before it ended.
 */
public final class BatchScanner {
    /** A window that suits reading a whole segment. */
    public static final int BULK_WINDOW_BYTES = 256 << 10;

    private static final int SEARCH_WINDOW_BYTES = 16 << 10;

    private final DiskFile file;
    private final int endPosition;
    private final int windowBytes;
    private byte[] window = new byte[0];
    private int windowPosition;
    private int windowLength;
    private int position;
    private long offset;
    private String problem = "";

    /** Starts at the batch that lies at {@code position} and has base offset {@code offset}. */
    public BatchScanner(DiskFile file, int position, long offset, long endPosition, int windowBytes) {
        this.file = file;
        this.position = position;
        this.offset = offset;
        this.endPosition = (int) Math.min(endPosition, Integer.MAX_VALUE);
        this.windowBytes = windowBytes;
    }

    /** Lends the scanner an array to read into, where that is large enough. */
    BatchScanner readingInto(byte[] array) {
        window = array;
        return this;
    }

    /** The position of the current batch. */
    public int position() {
        return position;
    }

    /** The base offset that the current batch must have. */
    public long offset() {
        return offset;
    }

    public boolean atEnd() {
        return position >= endPosition;
    }

    /** Why the last call returned no batch. */
    public String problem() {
        return problem;
    }

    /** Returns the current batch with only its header present, or null if that is not sound. */
    public @Nullable RecordBatch header() throws IOException {
        if (!load(RecordBatch.HEADER_BYTES)) {
            return fail(atEnd() ? "the segment ends early" : "the segment ends inside a batch's header");
        }
        RecordBatch batch = RecordBatch.at(window, position - windowPosition);
        if (!batch.hasPlausibleHeader()) {
            return fail("a batch's header is garbled");
        }
        if (batch.baseOffset() != offset) {
            return fail("a batch starts at offset " + batch.baseOffset() + " in place of " + offset);
        }
        return batch.sizeInBytes() <= endPosition - position ? batch : fail("the segment ends inside a batch");
    }

    /** Returns the current batch, whole and checked, or null if it is not sound. It is valid until the next call. */
    public @Nullable RecordBatch batch() throws IOException {
        RecordBatch header = header();
        if (header == null) {
            return null;
        }
        if (!load(header.sizeInBytes())) {
            return fail("the segment ends inside a batch");
        }
        RecordBatch batch = RecordBatch.at(window, position - windowPosition);
        return batch.checksumMatches() ? batch : fail("a batch fails its checksum");
    }

    /** Moves past the current batch, which {@link #header} or {@link #batch} has just returned. */
    public void advance(RecordBatch current) {
        position += current.sizeInBytes();
        offset = current.nextOffset();
    }

    /** Moves past the sound batches that end by {@code target}, and returns what {@link #batch} then does. */
    @Nullable
    RecordBatch skipTo(long target) throws IOException {
        RecordBatch batch = batch();
        for (; batch != null && batch.nextOffset() <= target; batch = batch()) {
            advance(batch);
        }
        return batch;
    }

    /** Whether the current batch can be had without another read. */
    boolean batchIsInWindow() {
        int rest = windowPosition + windowLength - position;
        if (rest < RecordBatch.HEADER_BYTES) {
            return false;
        }
        RecordBatch batch = RecordBatch.at(window, position - windowPosition);
        return batch.hasPlausibleHeader() && batch.sizeInBytes() <= rest;
    }

    /** Returns the bytes from {@code from} up to the current batch, without a copy. They must lie in one window. */
    ByteBuffer passedSince(int from) {
        Invariant.check(from >= windowPosition, "the window has moved on");
        return ByteBuffer.wrap(window, from - windowPosition, position - from).slice();
    }

    /**
     * Moves to the first intact batch from the current position and offset on, and returns whether there is one. A
     * record's value can look like one, so this alone is no reason to serve it.
     */
    boolean findIntactBatch() throws IOException {
        long least = offset;
        for (; load(RecordBatch.HEADER_BYTES); position++) {
            RecordBatch candidate = RecordBatch.at(window, position - windowPosition);
            // Only fillers take offsets further than this, and the limit spares most garbage a checksum.
            if (candidate.hasPlausibleHeader()
                    && candidate.baseOffset() >= least
                    && candidate.baseOffset() - least <= Integer.MAX_VALUE
                    && candidate.recordCount() >= 0
                    && candidate.recordCount() - 1 <= candidate.lastOffsetDelta()) {
                offset = candidate.baseOffset();
                if (batch() != null) {
                    return true;
                }
            }
        }
        return false;
    }

    /**
     * Finds the first batch after damage from which batches follow each other exactly up to a known place in the
     * segment. One that merely lies inside a record's value cannot do that, as the record's own end follows it.
     */
    static @Nullable BatchScanner soundRunAfter(
            DiskFile file, int damagePosition, long damageOffset, int endPosition, long endOffset) throws IOException {
        for (int from = damagePosition + 1; ; ) {
            BatchScanner first = new BatchScanner(file, from, damageOffset + 1, endPosition, SEARCH_WINDOW_BYTES);
            if (!first.findIntactBatch()) {
                return null;
            }
            BatchScanner run =
                    new BatchScanner(file, first.position(), first.offset(), endPosition, SEARCH_WINDOW_BYTES);
            for (RecordBatch batch = run.header(); batch != null; batch = run.header()) {
                run.advance(batch);
            }
            if (run.position() == endPosition && run.offset() == endOffset) {
                return first;
            }
            from = run.position();
        }
    }

    private boolean load(int bytes) throws IOException {
        if (bytes > endPosition - position) {
            return false;
        }
        if (position + bytes > windowPosition + windowLength) {
            int length = Math.min(Math.max(bytes, windowBytes), endPosition - position);
            if (window.length < length) {
                window = new byte[length];
            }
            windowPosition = position;
            windowLength = file.read(ByteBuffer.wrap(window, 0, length), position);
        }
        return position + bytes <= windowPosition + windowLength;
    }

    private @Nullable RecordBatch fail(String why) {
        problem = why;
        return null;
    }
}
