package io.millrace.broker.log;

import io.millrace.api.Cleanups;
import io.millrace.v1.TimestampType;
import io.millrace.v1.TopicSpec;

/** The settings of a topic that its logs obey. */
public record LogPolicy(
        long segmentBytes, long segmentMs, long retentionBytes, long retentionMs, boolean stampsAppendTime) {

    public static LogPolicy of(TopicSpec spec) {
        return new LogPolicy(
                spec.getSegment().getBytes(),
                spec.getSegment().getTimeMs(),
                Cleanups.retentionBytes(spec),
                Cleanups.retentionMs(spec),
                spec.getTimestampType() == TimestampType.TIMESTAMP_TYPE_LOG_APPEND_TIME);
    }
}
