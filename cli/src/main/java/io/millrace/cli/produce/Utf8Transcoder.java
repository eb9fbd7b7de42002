package io.millrace.cli.produce;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;

/**
 * Reads UTF-16 or UTF-32 as UTF-8. Unlike an {@code InputStreamReader} it hands over all the text before a malformed
 * character first, so that the line to blame is known.
 */
final class Utf8Transcoder extends InputStream {
    private static final int CHUNK_BYTES = 32 << 10;

    private final InputStream source;
    private final CharsetDecoder decoder;
    private final ByteBuffer undecoded = ByteBuffer.allocate(CHUNK_BYTES);
    private ByteBuffer ready = ByteBuffer.allocate(0);
    private CoderResult last = CoderResult.UNDERFLOW;
    private boolean ended;

    Utf8Transcoder(InputStream source, Charset charset) {
        this.source = source;
        this.decoder = charset.newDecoder();
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        while (!ready.hasRemaining()) {
            if (last.isError()) {
                last.throwException();
            }
            if (ended) {
                return -1;
            }
            decodeMore();
        }
        int count = Math.min(length, ready.remaining());
        ready.get(target, offset, count);
        return count;
    }

    private void decodeMore() throws IOException {
        byte[] chunk = new byte[undecoded.remaining()];
        int count = source.read(chunk);
        ended = count < 0;
        undecoded.put(chunk, 0, Math.max(0, count)).flip();
        CharBuffer text = CharBuffer.allocate(CHUNK_BYTES);
        last = decoder.decode(undecoded, text, ended);
        undecoded.compact();
        ready = UTF_8.encode(text.flip());
    }
}
