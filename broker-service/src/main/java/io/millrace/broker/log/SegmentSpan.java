package io.millrace.broker.log;

/** What one segment held a moment ago. The times are the broker's wall clock. */
public record SegmentSpan(long baseOffset, long nextOffset, int sizeBytes, long firstAppendMs, long lastAppendMs) {}
