package io.millrace.broker.coordination;

/** The records of one write while they are being decided. A rule that refuses does so before it puts any. */
public interface Changes {
    /** How often a record has been put. */
    int puts();

    /** Whether further requests had better wait for the next write. */
    boolean isLarge();
}
