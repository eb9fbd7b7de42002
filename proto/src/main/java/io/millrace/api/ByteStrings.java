package io.millrace.api;

import com.google.protobuf.ByteOutput;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Reaches the array behind a {@link ByteString}, which checksums and codecs need and a read-only buffer hides. */
public final class ByteStrings {
    private ByteStrings() {}

    /**
     * Returns an array-backed buffer of the same bytes, from position 0, without a copy where they lie in one array.
     * Write to it only if nobody else reads {@code bytes}.
     */
    public static ByteBuffer unwrap(ByteString bytes) {
        Capture capture = new Capture();
        try {
            UnsafeByteOperations.unsafeWriteTo(bytes, capture);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        ByteBuffer last = capture.last;
        return last != null && last.remaining() == bytes.size() ? last : ByteBuffer.wrap(bytes.toByteArray());
    }

    /** Keeps the last array that a string lends out, and ignores what it only offers for copying. */
    private static final class Capture extends ByteOutput {
        private @Nullable ByteBuffer last;

        @Override
        public void writeLazy(byte[] value, int offset, int length) {
            last = ByteBuffer.wrap(value, offset, length).slice();
        }

        @Override
        public void writeLazy(ByteBuffer value) {}

        @Override
        public void write(byte value) {}

        @Override
        public void write(byte[] value, int offset, int length) {}

        @Override
        public void write(ByteBuffer value) {}
    }
}
