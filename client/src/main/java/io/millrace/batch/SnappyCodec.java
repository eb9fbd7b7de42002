package io.millrace.batch;

import static io.millrace.batch.Codec.require;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.xerial.snappy.Snappy;

/** Snappy blocks in snappy-java's framing, as Kafka's Java client writes them, or one raw block, as librdkafka does. */
@SuppressWarnings("ByteBufferBackingArray") // Positions are indexes into the array.
final class SnappyCodec implements Codec {
    private static final long MAGIC = 0x82_53_4E_41_50_50_59_00L;
    private static final int VERSION = 1;
    private static final int HEADER_BYTES = 16;
    private static final int BLOCK_BYTES = 64 << 10;
    // The densest element copies 64 bytes and takes 3.
    private static final long MAX_EXPANSION = 22;

    @Override
    public void compress(byte[] source, int start, int length, GrowingBytes target) throws IOException {
        ByteBuffer header =
                ByteBuffer.allocate(HEADER_BYTES).putLong(MAGIC).putInt(VERSION).putInt(VERSION);
        target.append(header.array(), 0, HEADER_BYTES);
        for (int done = 0; done < length; done += BLOCK_BYTES) {
            int block = Math.min(BLOCK_BYTES, length - done);
            target.reserve(Integer.BYTES + Snappy.maxCompressedLength(block));
            int packed = Snappy.compress(source, start + done, block, target.array(), target.size() + Integer.BYTES);
            ByteBuffer.wrap(target.array()).putInt(target.size(), packed);
            target.advance(Integer.BYTES + packed);
        }
    }

    @Override
    public void decompress(ByteBuffer source, GrowingBytes target) throws IOException {
        if (source.remaining() < HEADER_BYTES || source.getLong(source.position()) != MAGIC) {
            decompressBlock(source, source.remaining(), target);
            return;
        }
        Codec.skip(source, Long.BYTES);
        require(source.getInt() >= VERSION, "its version is unknown");
        Codec.skip(source, Integer.BYTES);
        while (source.hasRemaining()) {
            decompressBlock(source, source.getInt(), target);
        }
    }

    private static void decompressBlock(ByteBuffer source, int length, GrowingBytes target) throws IOException {
        int start = Codec.skip(source, length);
        // The native code trusts the target to hold this many bytes.
        int declared = Snappy.uncompressedLength(source.array(), start, length);
        require(declared >= 0 && declared <= MAX_EXPANSION * length, "a block declares more than it can hold");
        target.checkFits(declared);
        target.reserve(declared);
        target.advance(Snappy.uncompress(source.array(), start, length, target.array(), target.size()));
    }
}
