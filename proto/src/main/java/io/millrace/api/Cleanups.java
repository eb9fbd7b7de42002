package io.millrace.api;

import io.millrace.v1.Cleanup;
import io.millrace.v1.Compaction;
import io.millrace.v1.TopicSpec;
import java.util.ArrayList;
import java.util.List;

/** What the cleanup settings of a complete spec come to. */
public final class Cleanups {
    private Cleanups() {}

    /** Returns whether only the last record of each key is kept. */
    public static boolean compacts(TopicSpec spec) {
        return spec.getCleanupList().contains(Cleanup.CLEANUP_COMPACT);
    }

    /** Returns the retention time that is in effect, which is {@link Long#MAX_VALUE} for no limit. */
    public static long retentionMs(TopicSpec spec) {
        return limit(spec, spec.getRetention().getTimeMs());
    }

    /** Returns the retention size that is in effect, which is {@link Long#MAX_VALUE} for no limit. */
    public static long retentionBytes(TopicSpec spec) {
        return limit(spec, spec.getRetention().getBytes());
    }

    /** Returns a sentence for each way in which a change of settings deletes records that were being kept. */
    public static List<String> losses(TopicSpec before, TopicSpec after) {
        List<String> losses = new ArrayList<>();
        if (retentionMs(after) < retentionMs(before) || retentionBytes(after) < retentionBytes(before)) {
            losses.add(
                    deletes(before)
                            ? "the retention is shorter than before; records beyond it are deleted for good"
                            : "with Delete in cleanup the retention applies; records beyond it are deleted for good,"
                                    + " even the last of a key");
        }
        Compaction was = before.getCompaction();
        Compaction now = after.getCompaction();
        if (compacts(after) && !compacts(before)) {
            losses.add("with Compact in cleanup all but the last record of each key are deleted for good, and records"
                    + " without a key are refused");
        } else if (compacts(after)
                && (now.getMinLagMs() < was.getMinLagMs()
                        || now.getTombstoneRetentionMs() < was.getTombstoneRetentionMs())) {
            losses.add("compaction keeps replaced records or tombstones for less time than before; older ones are"
                    + " deleted for good");
        }
        return losses;
    }

    private static boolean deletes(TopicSpec spec) {
        return spec.getCleanupList().contains(Cleanup.CLEANUP_DELETE) || !compacts(spec);
    }

    private static long limit(TopicSpec spec, long setting) {
        return setting == SpecFields.UNLIMITED || !deletes(spec) ? Long.MAX_VALUE : setting;
    }
}
