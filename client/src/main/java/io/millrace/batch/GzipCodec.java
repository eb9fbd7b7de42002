package io.millrace.batch;

import static io.millrace.batch.Codec.require;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/**
 * One gzip member (RFC 1952). {@code GZIPInputStream} is not strict enough for a broker: it ignores trailing bytes, and
 * accepts further members, which not every client reads.
 */
final class GzipCodec implements Codec {
    private static final byte[] HEADER = {0x1F, (byte) 0x8B, Deflater.DEFLATED, 0, 0, 0, 0, 0, 0, (byte) 0xFF};
    private static final int TRAILER_BYTES = 8;
    private static final int HAS_HEADER_CRC = 0x02;
    private static final int HAS_EXTRA = 0x04;
    private static final int HAS_NAME = 0x08;
    private static final int HAS_COMMENT = 0x10;
    private static final int RESERVED_FLAGS = 0xE0;

    @Override
    public void compress(byte[] source, int start, int length, GrowingBytes target) {
        target.append(HEADER, 0, HEADER.length);
        Deflater deflater = new Deflater(Deflater.DEFAULT_COMPRESSION, true);
        try {
            deflater.setInput(source, start, length);
            deflater.finish();
            while (!deflater.finished()) {
                target.reserve(1);
                target.advance(deflater.deflate(target.array(), target.size(), target.room()));
            }
        } finally {
            deflater.end();
        }
        ByteBuffer trailer = ByteBuffer.allocate(TRAILER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        trailer.putInt(crc(source, start, length)).putInt(length);
        target.append(trailer.array(), 0, TRAILER_BYTES);
    }

    @Override
    public void decompress(ByteBuffer source, GrowingBytes target) throws IOException {
        skipHeader(source.order(ByteOrder.LITTLE_ENDIAN));
        Inflater inflater = new Inflater(true);
        try {
            inflater.setInput(source);
            while (!inflater.finished()) {
                target.reserve(1);
                int inflated = inflater.inflate(target.array(), target.size(), target.room());
                require(inflated > 0 || inflater.finished(), "it ends early");
                target.advance(inflated);
            }
        } catch (DataFormatException e) {
            throw new IOException(e.getMessage(), e);
        } finally {
            inflater.end();
        }
        require(source.getInt() == crc(target.array(), 0, target.size()), "its checksum does not match");
        require(source.getInt() == target.size(), "its declared size is wrong");
        require(!source.hasRemaining(), "trailing bytes follow it");
    }

    @SuppressWarnings("ByteBufferBackingArray") // Positions are indexes into the array.
    private static void skipHeader(ByteBuffer source) throws IOException {
        int start = source.position();
        require(
                source.get() == HEADER[0] && source.get() == HEADER[1] && source.get() == HEADER[2],
                "its magic number is wrong");
        int flags = source.get();
        require((flags & RESERVED_FLAGS) == 0, "it has unknown flags");
        Codec.skip(source, HEADER.length - 4);
        if ((flags & HAS_EXTRA) != 0) {
            Codec.skip(source, Short.toUnsignedInt(source.getShort()));
        }
        int strings = Integer.bitCount(flags & (HAS_NAME | HAS_COMMENT));
        while (strings > 0) {
            strings -= source.get() == 0 ? 1 : 0;
        }
        if ((flags & HAS_HEADER_CRC) != 0) {
            short expected = (short) crc(source.array(), start, source.position() - start);
            require(source.getShort() == expected, "its header checksum does not match");
        }
    }

    private static int crc(byte[] array, int start, int length) {
        CRC32 crc = new CRC32();
        crc.update(array, start, length);
        return (int) crc.getValue();
    }
}
