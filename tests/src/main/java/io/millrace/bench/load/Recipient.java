package io.millrace.bench.load;

import org.jspecify.annotations.Nullable;

/** Takes the records of a group's member. */
interface Recipient {
    void take(int partition, byte @Nullable [] value);

    boolean hasEnough();
}
