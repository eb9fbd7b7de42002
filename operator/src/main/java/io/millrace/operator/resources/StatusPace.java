package io.millrace.operator.resources;

import java.util.HashMap;
import java.util.Map;

/**
 * Limits routine status writes, so that they do not flood the API server that elections need. Those that wait are given
 * turns, since figures that never stop changing would otherwise starve some resources.
 */
public final class StatusPace {
    private static final long SECOND_MS = 1_000;
    private static final long TURN_LAPSES_MS = 2_000;

    private final long resourceIntervalMs;
    private final int writesPerSecond;
    private final Map<String, Long> notBeforeMs = new HashMap<>();
    private final Map<String, Long> turnsMs = new HashMap<>();
    private long tidyAtMs = Long.MIN_VALUE;
    private long lastTurnMs = Long.MIN_VALUE;
    private int sharingLastTurn;

    public StatusPace(long resourceIntervalMs, int writesPerSecond) {
        this.resourceIntervalMs = resourceIntervalMs;
        this.writesPerSecond = writesPerSecond;
    }

    /** Counts a write and returns 0, or returns how many milliseconds to wait before asking again. */
    synchronized long admit(String uid, long nowMs) {
        if (nowMs >= tidyAtMs) {
            tidyAtMs = nowMs + SECOND_MS;
            notBeforeMs.values().removeIf(atMs -> atMs <= nowMs);
            turnsMs.values().removeIf(atMs -> atMs + TURN_LAPSES_MS <= nowMs);
        }
        long atMs = notBeforeMs.getOrDefault(uid, nowMs);
        if (atMs <= nowMs) {
            atMs = turnsMs.computeIfAbsent(uid, _ -> nextTurn(nowMs));
        }
        if (atMs > nowMs) {
            return atMs - nowMs;
        }
        turnsMs.remove(uid);
        notBeforeMs.put(uid, nowMs + resourceIntervalMs);
        return 0;
    }

    private long nextTurn(long nowMs) {
        if (nowMs >= lastTurnMs + SECOND_MS || sharingLastTurn == writesPerSecond) {
            lastTurnMs = Math.max(nowMs, lastTurnMs + SECOND_MS);
            sharingLastTurn = 0;
        }
        sharingLastTurn++;
        return lastTurnMs;
    }
}
