package io.millrace.broker.group;

import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.log.Batches;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.replication.HighWatermark;
import java.io.IOException;
import java.nio.ByteBuffer;

/** An image with one more stretch of its log applied, up to {@code nextOffset}. */
record Replay(GroupsImage image, long nextOffset) {
    /** Blocks. Whatever is read after the term has ended means nothing, since the log may have been cut meanwhile. */
    static Replay of(GroupsImage image, LogReader log, long from, long limit, int maxBytes, HighWatermark term)
            throws IOException {
        ReadResult result;
        try {
            result = log.read(from, limit, maxBytes);
        } catch (RuntimeException e) {
            if (term.isOpen()) {
                throw e;
            }
            throw new IOException("its leader has changed", e);
        }
        if (!term.isOpen()) {
            throw new IOException("its leader has changed");
        }
        if (result instanceof ReadResult.Data data) {
            return new Replay(apply(image, data.batches(), from), data.nextOffset());
        }
        throw new IOException(
                result instanceof ReadResult.Damaged(Damage damage)
                        ? "it is damaged at offset " + damage.offset() + " (" + damage.cause() + ")"
                        : "offset " + from + " is gone");
    }

    private static GroupsImage apply(GroupsImage image, ByteBuffer batches, long from) throws IOException {
        GroupsImage next = image;
        for (RecordBatch batch : Batches.in(batches)) {
            for (RecordCursor cursor = batch.records(); !batch.isControl() && cursor.next(); ) {
                GroupRecord record = cursor.offset() < from ? null : GroupFormat.decode(cursor);
                if (record != null) {
                    next = next.apply(record);
                }
            }
        }
        return next;
    }
}
