package io.millrace.broker.coordination;

import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.log.Batches;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.replication.HighWatermark;
import java.io.IOException;

/** An image with one more stretch of its log applied, up to {@code nextOffset}. */
record Replay<I>(I image, long nextOffset) {
    private static final int READ_BYTES = 1 << 20;

    /** Applies one stored record. */
    interface Step<I> {
        I apply(I image, RecordCursor record) throws IOException;
    }

    /** Blocks. Whatever is read after the term has ended means nothing, since the log may have been cut meanwhile. */
    static <I> Replay<I> of(I image, Step<I> step, LogReader log, long from, long limit, HighWatermark term)
            throws IOException {
        ReadResult result;
        try {
            result = log.read(from, limit, READ_BYTES);
        } catch (RuntimeException e) {
            if (term.isOpen()) {
                throw e;
            }
            throw new IOException("its leader has changed", e);
        }
        if (!term.isOpen()) {
            throw new IOException("its leader has changed");
        }
        if (!(result instanceof ReadResult.Data data)) {
            throw new IOException(
                    result instanceof ReadResult.Damaged(Damage damage)
                            ? "it is damaged at offset " + damage.offset() + " (" + damage.cause() + ")"
                            : "offset " + from + " is gone");
        }
        I next = image;
        for (RecordBatch batch : Batches.in(data.batches())) {
            for (RecordCursor cursor = batch.records(); cursor.next(); ) {
                if (cursor.offset() >= from) {
                    next = step.apply(next, cursor);
                }
            }
        }
        return new Replay<>(next, data.nextOffset());
    }
}
