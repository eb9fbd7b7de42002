package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.AppendResult;

/** What a writer is told about one partition. */
public sealed interface WriteOutcome {
    record Written(AppendResult.Stored position) implements WriteOutcome {}

    record NotWritten(MillraceException why) implements WriteOutcome {}

    /** The records were appended but not acknowledged, and may or may not survive. */
    record Unknown(MillraceException why) implements WriteOutcome {}
}
