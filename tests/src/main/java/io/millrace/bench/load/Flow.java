package io.millrace.bench.load;

import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Watches from how many partitions a member gets records, on a topic whose every partition is written steadily. */
final class Flow implements Recipient {
    private static final long DRY_MS = 400;

    private final long[] lastAtMs = new long[LoadClient.PARTITIONS];
    private long flowing;
    private long sinceMs;

    @Override
    public synchronized void take(int partition, byte @Nullable [] value) {
        // The wall clock, because another process compares it with its own.
        long nowMs = System.currentTimeMillis();
        lastAtMs[partition] = nowMs;
        long count = LongStream.of(lastAtMs).filter(at -> nowMs - at < DRY_MS).count();
        if (count != flowing) {
            flowing = count;
            sinceMs = nowMs;
            notifyAll();
        }
    }

    @Override
    public boolean hasEnough() {
        return false;
    }

    /** Waits until just so many partitions flow, and returns since when they do. */
    synchronized long await(int partitions) throws InterruptedException {
        while (flowing != partitions) {
            wait();
        }
        return sinceMs;
    }
}
