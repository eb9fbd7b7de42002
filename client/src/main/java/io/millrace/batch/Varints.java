package io.millrace.batch;

/** Writes the zigzag varints of records. An int and a long of the same value have the same bytes. */
final class Varints {
    private Varints() {}

    static int size(long value) {
        return (70 - Long.numberOfLeadingZeros(zigzag(value) | 1)) / 7;
    }

    /** Returns the position after what it wrote. */
    static int write(byte[] array, int position, long value) {
        long rest = zigzag(value);
        int next = position;
        while ((rest & ~0x7FL) != 0) {
            array[next++] = (byte) (rest | 0x80);
            rest >>>= 7;
        }
        array[next] = (byte) rest;
        return next + 1;
    }

    private static long zigzag(long value) {
        return (value << 1) ^ (value >> 63);
    }
}
