package io.millrace.broker.log;

/** Offsets that were stored and cannot be read back: from {@code offset} up to, but without, {@code nextReadable}. */
public record Damage(long offset, long nextReadable, String cause) {}
