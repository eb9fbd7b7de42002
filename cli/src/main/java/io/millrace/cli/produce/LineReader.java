package io.millrace.cli.produce;

import io.millrace.api.Sizes;
import io.millrace.cli.console.ByteOrderMark;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Splits a stream into lines of bytes. It holds one line at most, and never waits for more input while it has a whole
 * line to give.
 */
final class LineReader {
    private static final int CHUNK_BYTES = 256 << 10;
    private static final byte[] UTF_8_MARK = ByteOrderMark.UTF_8.bytes();
    /** A mark and a CR, which do not count towards a line's length. */
    private static final int MAX_DROPPED_BYTES = 4;

    private final boolean raw;
    private final int maxLineBytes;
    private InputStream in;
    private byte[] buffer = new byte[CHUNK_BYTES];
    /** The bytes from start to end have been read and not yet given out. */
    private int start;

    private int end;
    private boolean ended;
    private long lineNumber;
    private volatile long blankLines;

    /** With {@code raw}, a line is every byte between newlines; without, it is cleaned and may be skipped. */
    LineReader(InputStream in, boolean raw, int maxLineBytes) {
        this.in = in;
        this.raw = raw;
        this.maxLineBytes = maxLineBytes;
    }

    /** Returns the number, from 1, of the line that {@link #next} last returned or failed on. */
    long lineNumber() {
        return lineNumber;
    }

    /** Returns how many blank lines have been skipped. Any thread may ask. */
    long blankLines() {
        return blankLines;
    }

    /** Returns the next line without its end, or null after the last. */
    byte @Nullable [] next() throws IOException, BadLine {
        for (long blank = blankLines; ; blankLines = ++blank) {
            if (lineNumber++ == 0 && !raw) {
                detectEncoding();
            }
            int to = findLineEnd();
            if (to < 0) {
                return null;
            }
            int from = start;
            start = Math.min(to + 1, end);
            if (!raw) {
                from += startsWithMark(from, to) ? UTF_8_MARK.length : 0;
                to -= to > from && buffer[to - 1] == '\r' ? 1 : 0;
            }
            if (to - from > maxLineBytes) {
                throw tooLong();
            }
            if (raw || !isBlank(from, to)) {
                return Arrays.copyOfRange(buffer, from, to);
            }
        }
    }

    /** Returns where the line at {@code start} ends, or -1 if there is none. */
    private int findLineEnd() throws IOException, BadLine {
        int scanned = 0;
        while (true) {
            for (int i = start + scanned; i < end; i++) {
                if (buffer[i] == '\n') {
                    return i;
                }
            }
            scanned = end - start;
            if (scanned > maxLineBytes + MAX_DROPPED_BYTES) {
                throw tooLong();
            }
            if (!fill()) {
                return start == end ? -1 : end;
            }
        }
    }

    private boolean fill() throws IOException, BadLine {
        if (ended) {
            return false;
        }
        if (start > 0) {
            System.arraycopy(buffer, start, buffer, 0, end - start);
            end -= start;
            start = 0;
        } else if (end == buffer.length) {
            buffer = Arrays.copyOf(buffer, Math.min(2 * buffer.length, maxLineBytes + CHUNK_BYTES));
        }
        try {
            int count = in.read(buffer, end, Math.min(CHUNK_BYTES, buffer.length - end));
            ended = count < 0;
            end += Math.max(0, count);
            return !ended;
        } catch (CharacterCodingException e) {
            throw new BadLine("it is not valid in the encoding that the input's byte order mark names");
        }
    }

    private void detectEncoding() throws IOException, BadLine {
        // A short first line may be all there is for now, and no mark holds a newline.
        boolean more = true;
        while (more && end < ByteOrderMark.MAX_LENGTH && !holdsNewline()) {
            more = fill();
        }
        byte[] head = Arrays.copyOf(buffer, end);
        ByteOrderMark mark = ByteOrderMark.of(head);
        if (mark == null && ByteOrderMark.unmarkedUtf16(head) != null) {
            throw new BadLine("it looks like UTF-16 without a byte order mark; convert the input to UTF-8, or use"
                    + " --raw to send its bytes as they are");
        }
        if (mark != null && mark != ByteOrderMark.UTF_8) {
            InputStream read = new ByteArrayInputStream(head);
            in = new Utf8Transcoder(ended ? read : new SequenceInputStream(read, in), mark.charset());
            end = 0;
            ended = false;
        }
    }

    private boolean holdsNewline() {
        for (int i = 0; i < end; i++) {
            if (buffer[i] == '\n') {
                return true;
            }
        }
        return false;
    }

    /** Any line may start with a mark, because files that were joined with cat have one each. */
    private boolean startsWithMark(int from, int to) {
        return to - from >= UTF_8_MARK.length
                && buffer[from] == UTF_8_MARK[0]
                && Arrays.equals(buffer, from, from + UTF_8_MARK.length, UTF_8_MARK, 0, UTF_8_MARK.length);
    }

    private boolean isBlank(int from, int to) {
        for (int i = from; i < to; i++) {
            if (buffer[i] != ' ' && buffer[i] != '\t' && buffer[i] != '\r') {
                return false;
            }
        }
        return true;
    }

    private BadLine tooLong() {
        return new BadLine("it is longer than the topic's maxBatchBytes of " + Sizes.format(maxLineBytes));
    }
}
