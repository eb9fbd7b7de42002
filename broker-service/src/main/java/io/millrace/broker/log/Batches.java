package io.millrace.broker.log;

import io.millrace.batch.RecordBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Splits array-backed bytes into their batches. */
public final class Batches {
    private Batches() {}

    /** Splits bytes from a peer, which must be sound batches that follow each other from {@code offset}. */
    public static List<RecordBatch> check(ByteBuffer bytes, long offset) throws IOException {
        List<RecordBatch> batches = new ArrayList<>();
        long expected = offset;
        for (int at = bytes.position();
                at < bytes.limit();
                at += batches.getLast().sizeInBytes()) {
            int rest = bytes.limit() - at;
            RecordBatch batch = RecordBatch.at(bytes.array(), bytes.arrayOffset() + at);
            if (rest < RecordBatch.HEADER_BYTES
                    || !batch.hasPlausibleHeader()
                    || batch.sizeInBytes() > rest
                    || !batch.checksumMatches()) {
                throw new IOException("the batch for offset " + expected + " arrived garbled");
            }
            if (batch.baseOffset() != expected) {
                throw new IOException("offset " + batch.baseOffset() + " arrived where " + expected + " is next");
            }
            expected = batch.nextOffset();
            batches.add(batch);
        }
        return batches;
    }

    /** Makes checked batches begin at {@code offset}, where that lies inside a filler at their start. */
    public static void trimTo(ByteBuffer checked, long offset) {
        RecordBatch first = RecordBatch.at(checked.array(), checked.arrayOffset() + checked.position());
        if (first.isFiller() && first.baseOffset() < offset && offset < first.nextOffset()) {
            first.span(offset, first.nextOffset());
        }
    }

    public static int sizeOf(List<RecordBatch> batches) {
        int bytes = 0;
        for (RecordBatch batch : batches) {
            bytes += batch.sizeInBytes();
        }
        return bytes;
    }

    /** Splits bytes that the log has checked. */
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
