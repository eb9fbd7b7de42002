package io.millrace.broker.coordination;

import java.util.Collection;

/** The records of one write while they are being decided. A rule that refuses does so before it puts any. */
public interface Changes<R> {
    /** What is to be stored, in order. */
    Collection<R> records();

    /** How often a record has been put. */
    int puts();

    /** Whether further requests had better wait for the next write. */
    boolean isLarge();
}
