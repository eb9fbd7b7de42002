package io.millrace.bench.load;

import org.jspecify.annotations.Nullable;

/** Checks that a consumer saw as many records and bytes as were written. */
final class Tally {
    private final int expectedRecords;
    private final long expectedBytes;
    private final long expectedSum;
    private int records;
    private long bytes;

    // Reading from each value, and keeping some, stops the compiler from leaving out the arrays.
    private long sum;
    private final byte[][] recent = new byte[16][];

    Tally(int records, Values values) {
        long lastBytes = 0;
        for (int record = 0; record < records; record++) {
            lastBytes += last(values.get(record));
        }
        expectedRecords = records;
        expectedBytes = (long) records * values.get(0).length;
        expectedSum = lastBytes;
    }

    void add(byte @Nullable [] value) {
        if (value == null) {
            throw new IllegalStateException("Read a tombstone, and none was written");
        }
        recent[records++ % recent.length] = value;
        bytes += value.length;
        sum += last(value);
    }

    boolean isComplete() {
        return records >= expectedRecords;
    }

    void verify() {
        if (records != expectedRecords || bytes != expectedBytes || sum != expectedSum) {
            throw new IllegalStateException("Wrote %d records of %d bytes with sum %d, but read %d of %d with sum %d"
                    .formatted(expectedRecords, expectedBytes, expectedSum, records, bytes, sum));
        }
    }

    private static byte last(byte[] value) {
        return value[value.length - 1];
    }
}
