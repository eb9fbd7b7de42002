package io.millrace.batch;

import java.io.IOException;
import java.nio.ByteBuffer;

/** One compression format, framed as Kafka's clients frame it. Implementations are thread-safe. */
interface Codec {
    void compress(byte[] source, int start, int length, GrowingBytes target) throws IOException;

    /**
     * Decompresses all that remains of {@code source}, whose positions are indexes into its array.
     *
     * @throws IOException if the bytes are malformed; so do the unchecked exceptions of the buffer and the library
     */
    void decompress(ByteBuffer source, GrowingBytes target) throws IOException;

    /** Moves past {@code length} bytes, and returns where they start. */
    static int skip(ByteBuffer source, int length) throws IOException {
        if (length < 0 || length > source.remaining()) {
            throw new IOException("a block declares " + length + " bytes, and " + source.remaining() + " are left");
        }
        int start = source.position();
        source.position(start + length);
        return start;
    }

    static void require(boolean condition, String problem) throws IOException {
        if (!condition) {
            throw new IOException(problem);
        }
    }
}
