package io.millrace.cli.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.OutputStream;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;

/** Collects lines for stdout. It writes only whole lines, so a command that is stopped between writes tears none. */
public final class LineBuffer extends OutputStream {
    private static final int WRITE_AT_BYTES = 64 << 10;
    /** A pipe takes a write of this size whole or not at all. */
    private static final int ATOMIC_BYTES = 4_096;

    private final Console console;
    private final int pieceBytes;
    private final AtomicLong written = new AtomicLong();
    private byte[] bytes = new byte[2 * WRITE_AT_BYTES];
    private int size;

    /** Creates an empty buffer. */
    public LineBuffer(Console console) {
        this(console, Integer.MAX_VALUE);
    }

    private LineBuffer(Console console, int pieceBytes) {
        this.console = console;
        this.pieceBytes = pieceBytes;
    }

    /** Returns a buffer whose {@link #writtenBytes} is right even while a full pipe holds a write up. */
    public static LineBuffer exact(Console console) {
        return new LineBuffer(console, ATOMIC_BYTES);
    }

    /** Returns how many bytes have gone to stdout. Any thread may ask. */
    public long writtenBytes() {
        return written.get();
    }

    /** Returns what {@link #writtenBytes} will be after a flush. */
    public long position() {
        return written.get() + size;
    }

    @Override
    public void write(int oneByte) {
        reserve(1);
        bytes[size++] = (byte) oneByte;
    }

    @Override
    public void write(byte[] source) {
        write(source, 0, source.length);
    }

    @Override
    public void write(byte[] source, int offset, int length) {
        reserve(length);
        System.arraycopy(source, offset, bytes, size, length);
        size += length;
    }

    /** Adds text as it is. */
    public void print(String text) {
        write(text.getBytes(UTF_8));
    }

    /** Ends the line, and writes out the buffer if it is full. */
    public void endLine() {
        write('\n');
        if (size >= WRITE_AT_BYTES) {
            flush();
        }
    }

    @Override
    public void flush() {
        int length = size;
        size = 0;
        for (int at = 0; at < length; ) {
            int piece = Math.min(pieceBytes, length - at);
            console.write(bytes, at, piece);
            written.addAndGet(piece);
            at += piece;
        }
    }

    private void reserve(int more) {
        if (more > bytes.length - size) {
            bytes = Arrays.copyOf(bytes, Math.max(2 * bytes.length, size + more + 1));
        }
    }
}
