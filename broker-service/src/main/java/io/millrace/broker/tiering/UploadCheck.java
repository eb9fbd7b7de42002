package io.millrace.broker.tiering;

import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Tells a log's uploads from others by their records. Epochs cannot, once a recovery of the metadata has dropped a
 * history that used the same ones. Two histories differ from where they part, so the last batch in common settles it.
 *
 * @param committedOffset the log's, which is the end of a batch
 */
record UploadCheck(ObjectStore store, LogReader log, long committedOffset) {
    /** Fails unless the upload has the log's batch at {@code offset}, as far as the log can tell. It blocks. */
    void requireOwn(Upload upload, long offset) throws IOException {
        RecordBatch own = local(offset);
        // A topic may have been compacted before it was tiered, and each replica compacts for itself.
        if (own == null || own.isThinned()) {
            return;
        }
        RecordBatch stored = stored(upload, offset);
        if (stored == null || (!stored.isThinned() && !stored.buffer().equals(own.buffer()))) {
            throw new IOException(upload.id().key() + " does not hold this replica's record at offset " + offset
                    + "; move it and its manifest out of the store");
        }
    }

    /** Null if the batch is damaged or gone, which leaves nothing to keep. */
    private @Nullable RecordBatch local(long offset) throws IOException {
        try {
            return log.read(offset, committedOffset, 0) instanceof ReadResult.Data data
                    ? RecordBatch.of(data.batches())
                    : null;
        } catch (RuntimeException e) {
            // A truncation under the read breaks its invariants.
            throw new IOException("cannot read offset " + offset + " from the volume: " + e.getMessage(), e);
        }
    }

    /** Null if the batch's block is damaged. */
    private @Nullable RecordBatch stored(Upload upload, long offset) throws IOException {
        ObjectIndex index = new ObjectIndex(upload, upload.readManifest(store));
        int block = index.blockOf(offset);
        byte[] bytes = index.download(store, block, block + 1).getFirst();
        for (RecordBatch batch : Batches.in(ByteBuffer.wrap(bytes))) {
            if (batch.nextOffset() > offset) {
                return batch;
            }
        }
        return null;
    }
}
