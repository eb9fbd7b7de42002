package io.millrace.batch;

import io.millrace.api.Limits;
import java.util.Arrays;

/** What a codec writes into. Codecs fill {@link #array} directly, between {@link #reserve} and {@link #advance}. */
final class GrowingBytes {
    private final int limit;
    private byte[] array;
    private int size;

    private GrowingBytes(int capacity, int limit) {
        this.array = new byte[capacity];
        this.limit = limit;
    }

    static GrowingBytes forCompressing(int plainBytes) {
        return new GrowingBytes(plainBytes / 2 + 64, Integer.MAX_VALUE);
    }

    static GrowingBytes forDecompressing(int compressedBytes) {
        return new GrowingBytes((int) Math.min(3L * compressedBytes, Limits.MAX_BATCH_BYTES), Limits.MAX_BATCH_BYTES);
    }

    byte[] array() {
        return array;
    }

    int size() {
        return size;
    }

    int room() {
        return array.length - size;
    }

    /** Makes room for {@code bytes} more. That may reach past the limit, since a codec may use less than it asks for. */
    void reserve(int bytes) {
        if (bytes > room()) {
            long doubled = Math.min(2L * array.length, limit + 1L);
            array = Arrays.copyOf(array, Math.toIntExact(Math.max((long) size + bytes, doubled)));
        }
    }

    /** Refuses {@code bytes} more if they would pass the limit. */
    void checkFits(long bytes) {
        if (bytes > limit - size) {
            throw RecordBatch.tooLarge(
                    "the batch decompresses to more than " + limit + " bytes; send smaller batches", limit);
        }
    }

    void advance(int bytes) {
        checkFits(bytes);
        size += bytes;
    }

    void append(byte[] source, int start, int length) {
        checkFits(length);
        reserve(length);
        System.arraycopy(source, start, array, size, length);
        size += length;
    }
}
