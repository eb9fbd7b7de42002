package io.millrace.client;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** One partition's batches that the sender has not taken yet. The accumulator's lock guards it. */
final class PartitionBuffer {
    final TopicBuffer topic;
    final int index;
    /** Oldest first, and all older than {@link #open}. */
    final ArrayDeque<PendingBatch> full = new ArrayDeque<>(2);

    @Nullable
    PendingBatch open;

    /** The size of the last batch, as the best guess for the next. */
    int lastBatchBytes;
    /** The sender has been told to visit this partition, and has not yet found it idle. */
    boolean active;
    /** Set by the sender, without the lock, so that keyless records avoid a partition in trouble. */
    volatile boolean retrying;

    PartitionBuffer(TopicBuffer topic, int index) {
        this.topic = topic;
        this.index = index;
    }

    void closeOpenBatch() {
        if (open != null) {
            lastBatchBytes = open.sizeInBytes();
            full.add(open);
            open = null;
        }
    }

    @Nullable
    PendingBatch oldest() {
        return full.isEmpty() ? open : full.getFirst();
    }
}
