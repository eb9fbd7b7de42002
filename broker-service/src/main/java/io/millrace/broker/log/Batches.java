package io.millrace.broker.log;

import io.millrace.batch.RecordBatch;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Splits bytes that the log has checked into their batches. */
public final class Batches {
    private Batches() {}

    public static List<RecordBatch> in(ByteBuffer checked) {
        List<RecordBatch> batches = new ArrayList<>();
        for (int at = checked.position();
                at < checked.limit();
                at += batches.getLast().sizeInBytes()) {
            batches.add(RecordBatch.at(checked.array(), checked.arrayOffset() + at));
        }
        return batches;
    }
}
