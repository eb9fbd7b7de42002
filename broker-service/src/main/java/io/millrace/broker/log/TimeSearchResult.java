package io.millrace.broker.log;

/** What a search of the log by timestamp found. */
public sealed interface TimeSearchResult {
    record Found(long offset, long timestampMs) implements TimeSearchResult {}

    /** Every record is older. */
    record None() implements TimeSearchResult {}

    /** The record may lie among damaged ones. */
    record Damaged(Damage damage) implements TimeSearchResult {}
}
