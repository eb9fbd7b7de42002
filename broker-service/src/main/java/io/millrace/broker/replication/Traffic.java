package io.millrace.broker.replication;

import java.util.concurrent.atomic.LongAdder;

/** What a topic has taken and served on this broker since its logs were opened. Bytes are those of stored batches. */
public record Traffic(LongAdder producedRecords, LongAdder producedBytes, LongAdder fetchedBytes) {
    Traffic() {
        this(new LongAdder(), new LongAdder(), new LongAdder());
    }
}
