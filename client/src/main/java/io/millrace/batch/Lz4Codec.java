package io.millrace.batch;

import static io.millrace.batch.Codec.require;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import net.jpountz.lz4.LZ4Compressor;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.xxhash.XXHash32;
import net.jpountz.xxhash.XXHashFactory;

/**
 * One LZ4 frame of independent blocks. lz4-java's frame streams would allocate buffers of the declared block size, up
 * to 8 MiB, for every batch.
 */
@SuppressWarnings("ByteBufferBackingArray") // Positions are indexes into the array.
final class Lz4Codec implements Codec {
    private static final int MAGIC = 0x184D2204;
    private static final int VERSION_1 = 0x40;
    private static final int INDEPENDENT_BLOCKS = 0x20;
    private static final int HAS_BLOCK_CHECKSUMS = 0x10;
    private static final int HAS_CONTENT_SIZE = 0x08;
    private static final int HAS_CONTENT_CHECKSUM = 0x04;
    private static final int OPTIONAL_FLAGS = HAS_BLOCK_CHECKSUMS | HAS_CONTENT_SIZE | HAS_CONTENT_CHECKSUM;
    private static final int SMALLEST_BLOCKS = 0x40;
    private static final int BLOCK_BYTES = 64 << 10;
    private static final int STORED_BIT = 0x8000_0000;
    private static final long MAX_EXPANSION = 255;

    private static final LZ4Factory LZ4 = nativeIfPossible();
    private static final XXHash32 HASH = XXHashFactory.safeInstance().hash32();

    // LZ4Factory.fastestInstance() passes over the native code under any class loader but the system's.
    private static LZ4Factory nativeIfPossible() {
        try {
            return LZ4Factory.nativeInstance();
        } catch (AssertionError | LinkageError | UnsupportedOperationException unavailable) {
            return LZ4Factory.safeInstance();
        }
    }

    @Override
    public void compress(byte[] source, int start, int length, GrowingBytes target) {
        byte[] descriptor = {VERSION_1 | INDEPENDENT_BLOCKS, SMALLEST_BLOCKS, 0};
        descriptor[2] = descriptorChecksum(descriptor, 0, 2);
        appendInt(target, MAGIC);
        target.append(descriptor, 0, descriptor.length);
        LZ4Compressor compressor = LZ4.fastCompressor();
        for (int done = 0; done < length; done += BLOCK_BYTES) {
            int block = Math.min(BLOCK_BYTES, length - done);
            int bound = compressor.maxCompressedLength(block);
            target.reserve(Integer.BYTES + bound);
            int packed = compressor.compress(
                    source, start + done, block, target.array(), target.size() + Integer.BYTES, bound);
            if (packed < block) {
                appendInt(target, packed);
                target.advance(packed);
            } else {
                appendInt(target, block | STORED_BIT);
                target.append(source, start + done, block);
            }
        }
        appendInt(target, 0);
    }

    @Override
    public void decompress(ByteBuffer source, GrowingBytes target) throws IOException {
        require(source.order(ByteOrder.LITTLE_ENDIAN).getInt() == MAGIC, "its magic number is wrong");
        int descriptorStart = source.position();
        int flags = source.get();
        require(
                (flags & ~OPTIONAL_FLAGS) == (VERSION_1 | INDEPENDENT_BLOCKS),
                "only version 1 frames of independent blocks without a dictionary are supported");
        int blockCode = source.get();
        require((blockCode & ~0x30) == SMALLEST_BLOCKS, "its block size is unknown");
        int maxBlockBytes = 1 << (8 + 2 * (blockCode >> 4));
        long contentSize = (flags & HAS_CONTENT_SIZE) != 0 ? source.getLong() : 0;
        byte expected = descriptorChecksum(source.array(), descriptorStart, source.position() - descriptorStart);
        require(source.get() == expected, "its header checksum does not match");
        for (int word = source.getInt(); word != 0; word = source.getInt()) {
            int length = word & ~STORED_BIT;
            require(length > 0 && length <= maxBlockBytes, "a block's size is out of range");
            int start = Codec.skip(source, length);
            if ((flags & HAS_BLOCK_CHECKSUMS) != 0) {
                require(source.getInt() == HASH.hash(source.array(), start, length, 0), "a block fails its checksum");
            }
            if ((word & STORED_BIT) != 0) {
                target.append(source.array(), start, length);
            } else {
                // The decompressor wants some slack after the last match, even in a tiny block.
                int bound = (int) Math.min(maxBlockBytes, MAX_EXPANSION * length + 64);
                target.reserve(bound);
                target.advance(LZ4.safeDecompressor()
                        .decompress(source.array(), start, length, target.array(), target.size(), bound));
            }
        }
        if ((flags & HAS_CONTENT_CHECKSUM) != 0) {
            require(source.getInt() == HASH.hash(target.array(), 0, target.size(), 0), "its checksum does not match");
        }
        require(contentSize == 0 || contentSize == target.size(), "its declared size is wrong");
        require(!source.hasRemaining(), "trailing bytes follow it");
    }

    private static byte descriptorChecksum(byte[] array, int start, int length) {
        return (byte) (HASH.hash(array, start, length, 0) >> 8);
    }

    private static void appendInt(GrowingBytes target, int value) {
        target.reserve(Integer.BYTES);
        ByteBuffer.wrap(target.array()).order(ByteOrder.LITTLE_ENDIAN).putInt(target.size(), value);
        target.advance(Integer.BYTES);
    }
}
