package io.millrace.cli.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.OutputStream;
import java.util.Arrays;

/** Collects lines for stdout. It writes only whole lines, so a command that is stopped between writes tears none. */
public final class LineBuffer extends OutputStream {
    private static final int WRITE_AT_BYTES = 64 << 10;

    private final Console console;
    private byte[] bytes = new byte[2 * WRITE_AT_BYTES];
    private int size;

    /** Creates an empty buffer. */
    public LineBuffer(Console console) {
        this.console = console;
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
        if (length > 0) {
            console.write(bytes, length);
        }
    }

    private void reserve(int more) {
        if (more > bytes.length - size) {
            bytes = Arrays.copyOf(bytes, Math.max(2 * bytes.length, size + more + 1));
        }
    }
}
