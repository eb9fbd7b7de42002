package io.millrace.broker.tiering;

import io.millrace.internal.v1.Block;
import io.millrace.internal.v1.Manifest;
import io.millrace.v1.AbortedTransaction;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;

/** Where each block of an upload lies. Blocks are read ahead in runs, since each request costs a round trip. */
final class ObjectIndex {
    private static final int RUN_BLOCKS = 4;

    private final Upload upload;
    private final List<Block> blocks;
    private final long[] positions;
    private final long abortedCount;

    ObjectIndex(Upload upload, Manifest manifest) {
        this.upload = upload;
        blocks = manifest.getBlocksList();
        abortedCount = blocks.stream().mapToLong(Block::getAbortedCount).sum();
        positions = new long[blocks.size() + 1];
        for (int i = 0; i < blocks.size(); i++) {
            positions[i + 1] = positions[i] + blocks.get(i).getSizeBytes();
        }
    }

    static int checksum(ByteBuffer bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes.duplicate());
        return (int) crc.getValue();
    }

    Upload upload() {
        return upload;
    }

    /** Roughly what this takes in memory. */
    long weightBytes() {
        return 512 + 80L * blocks.size() + 56L * abortedCount;
    }

    /** The block that holds {@code offset}, which lies in the upload. */
    int blockOf(long offset) {
        int low = 0;
        for (int high = blocks.size() - 1; low < high; ) {
            int middle = (low + high) >>> 1;
            if (nextOffsetOf(middle) <= offset) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    long baseOffsetOf(int block) {
        return block == 0 ? upload.baseOffset() : nextOffsetOf(block - 1);
    }

    long nextOffsetOf(int block) {
        return blocks.get(block).getNextOffset();
    }

    /** The aborted transactions that have a batch in the block, and their marker beyond it. */
    List<AbortedTransaction> abortedAcrossEndOf(int block) {
        return blocks.get(block).getAbortedList();
    }

    /** The first block after the run that {@code block} lies in. */
    int endOfRun(int block) {
        return Math.min((block / RUN_BLOCKS + 1) * RUN_BLOCKS, blocks.size());
    }

    long bytesOf(int from, int to) {
        return positions[to] - positions[from];
    }

    /** Returns the first offset from {@code offset} on whose block reaches the timestamp, or else the upload's end. */
    long skipOlder(long offset, long timestampMs) {
        for (int block = blockOf(offset); block < blocks.size(); block++) {
            if (blocks.get(block).getMaxTimestampMs() >= timestampMs) {
                return Math.max(offset, baseOffsetOf(block));
            }
        }
        return upload.nextOffset();
    }

    /** Returns some blocks, with an empty array for each that fails its checksum twice. It blocks. */
    List<byte[]> download(ObjectStore store, int first, int end) throws IOException {
        List<byte[]> arrays = new ArrayList<>();
        for (int block = first; block < end; block++) {
            arrays.add(new byte[blocks.get(block).getSizeBytes()]);
        }
        String key = upload.id().key();
        store.read(key, positions[first], arrays);
        for (int i = 0; i < arrays.size(); i++) {
            if (!isSound(first + i, arrays.get(i))) {
                store.read(key, positions[first + i], List.of(arrays.get(i)));
                if (!isSound(first + i, arrays.get(i))) {
                    arrays.set(i, new byte[0]);
                }
            }
        }
        return arrays;
    }

    private boolean isSound(int block, byte[] bytes) {
        return checksum(ByteBuffer.wrap(bytes)) == blocks.get(block).getCrc32C();
    }
}
