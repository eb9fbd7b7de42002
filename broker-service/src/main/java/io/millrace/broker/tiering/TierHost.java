package io.millrace.broker.tiering;

import io.millrace.base.Loop;
import io.millrace.broker.log.Log;

/** A replica in one role, as tiering needs it. Only {@link #loop} may be called from another thread than that loop. */
public interface TierHost {
    /** The partition, for people. */
    String name();

    Loop loop();

    Log log();

    TierPolicy policy();

    /** The offset below which every record is committed, and its fate settled. */
    long stableOffset();

    /** Whether the other replicas' brokers have the same store. */
    boolean isStoreShared();

    void flushUpTo(long offset);

    /** Moves the partition's start, which deletes the records below it from both tiers. */
    void expireBelow(long offset);

    /** Moves the local log's start, and leaves the records below it to the store. */
    void evictBelow(long offset);
}
