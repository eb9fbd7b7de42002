package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import java.io.IOException;
import java.lang.System.Logger;
import org.jspecify.annotations.Nullable;

/** Paces one kind of work for one partition, and remembers why it last failed. It belongs to one loop. */
final class Retry {
    private static final Logger LOG = System.getLogger(Retry.class.getName());
    private static final long MIN_PAUSE_MS = 1_000;
    private static final long MAX_PAUSE_MS = 15_000;
    private static final long LOG_EVERY_MS = 600_000;

    private final Tier tier;
    private final TierCounters.Operation operation;
    private long pauseMs = MIN_PAUSE_MS;
    private long dueMs = Long.MIN_VALUE;
    private long logAtMs = Long.MIN_VALUE;
    private @Nullable MillraceException problem;

    Retry(Tier tier, TierCounters.Operation operation) {
        this.tier = tier;
        this.operation = operation;
    }

    boolean isDue() {
        return tier.clock().steadyMs() >= dueMs;
    }

    @Nullable
    MillraceException problem() {
        return problem;
    }

    /** The work has succeeded, or is no longer needed. */
    void reset() {
        pauseMs = MIN_PAUSE_MS;
        dueMs = Long.MIN_VALUE;
        problem = null;
    }

    /** Notes a failure at {@code what}, such as "list partition 0", and returns it as a client is to hear of it. */
    MillraceException failed(String what, IOException failure) {
        long nowMs = tier.clock().steadyMs();
        MillraceException why = tier.unavailable(what, failure);
        tier.counters().errors(operation).increment();
        if (nowMs >= logAtMs) {
            logAtMs = nowMs + LOG_EVERY_MS;
            LOG.log(Logger.Level.WARNING, "Will try again, but " + why.getMessage());
        }
        problem = why;
        dueMs = nowMs + pauseMs;
        pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS);
        return why;
    }
}
