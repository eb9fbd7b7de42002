package io.millrace.client;

/** The pause before a retry: 10 ms after the first failure, doubling to a second. */
final class Backoff {
    private static final long FIRST_NANOS = 10 * Nanos.MILLISECOND;

    private long pauseNanos = FIRST_NANOS;
    private long retryAt;

    /** Starts a pause. Further failures during it belong to the same attempt, and do not lengthen it. */
    void failed(long now) {
        if (isOver(now)) {
            retryAt = now + pauseNanos;
            pauseNanos = Math.min(2 * pauseNanos, Nanos.SECOND);
        }
    }

    void succeeded() {
        pauseNanos = FIRST_NANOS;
    }

    boolean isOver(long now) {
        return now >= retryAt;
    }

    long retryAt() {
        return retryAt;
    }
}
