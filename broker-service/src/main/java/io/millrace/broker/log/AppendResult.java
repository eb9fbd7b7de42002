package io.millrace.broker.log;

import io.millrace.api.MillraceException;
import java.util.OptionalLong;

/** What became of batches that were offered to a log. */
public sealed interface AppendResult {
    /**
     * The batches are in the log, since now or since an earlier attempt.
     *
     * @param appendTimeMs the timestamp that a LogAppendTime topic gave their records
     */
    record Stored(long baseOffset, long nextOffset, int leaderEpoch, OptionalLong appendTimeMs, boolean duplicate)
            implements AppendResult {}

    /** None of the batches is in the log. */
    record Refused(MillraceException why) implements AppendResult {}
}
