package io.millrace.base;

import java.util.UUID;
import java.util.random.RandomGenerator;

/** Random ids from a generator that is passed in, so that a seed decides them in a simulation. */
public final class Uuids {
    private Uuids() {}

    /** Returns a version 4 UUID in its usual spelling. */
    public static String random(RandomGenerator random) {
        long high = (random.nextLong() & ~0xF000L) | 0x4000L;
        long low = (random.nextLong() >>> 2) | Long.MIN_VALUE;
        return new UUID(high, low).toString();
    }
}
