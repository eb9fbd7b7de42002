package io.millrace.client;

import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.util.concurrent.TimeUnit;

/** The pause before a retry: 10 ms after the first failure, growing to a second unless told otherwise. */
final class Backoff {
    private static final long FIRST_NANOS = 10 * Nanos.MILLISECOND;

    private final long longestNanos;
    private long pauseNanos = FIRST_NANOS;
    private long retryAt;

    Backoff() {
        this(Nanos.SECOND);
    }

    Backoff(long longestNanos) {
        this.longestNanos = longestNanos;
    }

    /** Starts a pause, and doubles the next. Further failures during it belong to the same attempt. */
    void failed(long now) {
        start(now, pauseNanos);
    }

    /** The same, but for an election, which ends soon, pauses grow so slowly that little time is lost after it. */
    void failed(long now, MillraceException cause) {
        boolean isBrief = cause.reason() == ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE
                || cause.reason() == ErrorReason.ERROR_REASON_NOT_ENOUGH_REPLICAS;
        start(now, isBrief ? pauseNanos / 8 : pauseNanos);
    }

    /** Starts a pause of a given length, whatever has failed before. */
    void pause(long now, long nanos) {
        retryAt = now + nanos;
    }

    void succeeded() {
        pauseNanos = FIRST_NANOS;
    }

    /** Also ends the pause, because its cause is gone. */
    void reset() {
        succeeded();
        retryAt = 0;
    }

    boolean isOver(long now) {
        return now >= retryAt;
    }

    /** Waits until the pause is over. */
    void sleep() {
        try {
            TimeUnit.NANOSECONDS.sleep(retryAt - Nanos.now());
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        }
    }

    long retryAt() {
        return retryAt;
    }

    private void start(long now, long growthNanos) {
        if (isOver(now)) {
            retryAt = now + pauseNanos;
            pauseNanos = Math.min(pauseNanos + growthNanos, longestNanos);
        }
    }
}
