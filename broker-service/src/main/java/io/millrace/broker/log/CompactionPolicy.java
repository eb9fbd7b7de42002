package io.millrace.broker.log;

import io.millrace.api.Cleanups;
import io.millrace.v1.Compaction;
import io.millrace.v1.TopicSpec;
import org.jspecify.annotations.Nullable;

/** The settings of a compacted topic. */
public record CompactionPolicy(LogPolicy log, long tombstoneRetentionMs, long minLagMs, long maxLagMs) {
    /** Returns null for a topic that is not compacted. */
    public static @Nullable CompactionPolicy of(TopicSpec spec) {
        Compaction settings = spec.getCompaction();
        return Cleanups.compacts(spec)
                ? new CompactionPolicy(
                        LogPolicy.of(spec),
                        settings.getTombstoneRetentionMs(),
                        settings.getMinLagMs(),
                        settings.getMaxLagMs())
                : null;
    }

    /** For how long a segment takes records, if its last is to get the least lag and its first the greatest. */
    long openMs() {
        // The floor keeps two lags that are nearly equal from making a segment of each write.
        return Math.min(log.segmentMs(), Math.max(maxLagMs - minLagMs, maxLagMs / 8));
    }
}
