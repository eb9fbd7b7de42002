package io.millrace.broker.log;

import io.millrace.api.SpecFields;
import io.millrace.v1.TimestampType;
import io.millrace.v1.TopicSpec;

/** The settings of a topic that its logs obey. */
public record LogPolicy(
        long segmentBytes, long segmentMs, long retentionBytes, long retentionMs, boolean stampsAppendTime) {

    public static LogPolicy of(TopicSpec spec) {
        return new LogPolicy(
                spec.getSegment().getBytes(),
                spec.getSegment().getTimeMs(),
                limit(spec.getRetention().getBytes()),
                limit(spec.getRetention().getTimeMs()),
                spec.getTimestampType() == TimestampType.TIMESTAMP_TYPE_LOG_APPEND_TIME);
    }

    private static long limit(long setting) {
        return setting == SpecFields.UNLIMITED ? Long.MAX_VALUE : setting;
    }
}
