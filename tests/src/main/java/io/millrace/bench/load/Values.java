package io.millrace.bench.load;

import java.util.SplittableRandom;

/** Random values, made in advance so that making them is not measured. */
final class Values {
    private static final int DISTINCT = 1024;

    private final byte[][] values;

    Values(int bytes) {
        values = new byte[DISTINCT][bytes];
        var random = new SplittableRandom(1);
        for (byte[] value : values) {
            random.nextBytes(value);
        }
    }

    byte[] get(int record) {
        return values[record % DISTINCT];
    }
}
