package io.millrace.broker.replication;

import io.millrace.batch.RecordBatch;
import java.util.ArrayList;
import java.util.List;

/**
 * The batches that a leader appends while a follower has yet to open its session. After a failover that is the first
 * write to every partition, and each would otherwise wait for its turn to be read back from the log.
 */
final class EarlyBatches {
    private final SendWindow window;
    private List<RecordBatch> kept = List.of();
    private int bytes;

    EarlyBatches(SendWindow window) {
        this.window = window;
    }

    /** Keeps those that there is room for, as copies: a batch is a view of a request that may be far larger. */
    void add(List<RecordBatch> batches) {
        for (RecordBatch batch : batches) {
            if (!window.tryKeep(batch.sizeInBytes())) {
                return;
            }
            byte[] copy = new byte[batch.sizeInBytes()];
            batch.buffer().get(copy);
            kept = kept.isEmpty() ? new ArrayList<>() : kept;
            kept.add(RecordBatch.at(copy, 0));
            bytes += copy.length;
        }
    }

    /** Gives up all that it has, oldest first. There may be gaps. */
    List<RecordBatch> take() {
        List<RecordBatch> taken = kept;
        if (bytes > 0) {
            window.forget(bytes);
        }
        kept = List.of();
        bytes = 0;
        return taken;
    }
}
