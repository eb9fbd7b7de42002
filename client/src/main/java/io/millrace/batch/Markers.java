package io.millrace.batch;

import com.google.protobuf.ByteString;
import io.millrace.v1.Header;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes and reads the control batches that end a producer's transaction in a partition. Key and value are as in Kafka.
 * An abort also has a header that says what it covers, so that the marker alone is enough to index it.
 */
public final class Markers {
    private static final short ABORT = 0;
    private static final short COMMIT = 1;
    private static final String SPAN_HEADER = "span";
    private static final int SPAN_BYTES = 16;

    /**
     * What an abort marker covers.
     *
     * @param firstOffset of the transaction's first batch
     * @param settledOffset every transaction that began below this has ended by this marker
     */
    public record Span(long firstOffset, long settledOffset) {}

    private Markers() {}

    /** Returns a marker. {@code span} is for an abort that has records in the partition. */
    public static RecordBatch build(
            long producerId, short epoch, boolean commit, int number, @Nullable Span span, long nowMs) {
        byte[] key = ByteBuffer.allocate(4).putShort(2, commit ? COMMIT : ABORT).array();
        byte[] value = ByteBuffer.allocate(6).putInt(2, number).array();
        BatchBuilder builder = new BatchBuilder(Compression.NONE, 128);
        builder.tryAppend(nowMs, key, value, span == null ? List.of() : List.of(header(span)), Integer.MAX_VALUE);
        RecordBatch batch = builder.build(producerId, epoch, -1);
        batch.setAttributes(RecordBatch.TRANSACTIONAL_BIT | RecordBatch.CONTROL_BIT);
        return batch;
    }

    /** Returns whether a marker commits its transaction. */
    public static boolean isCommit(RecordBatch marker) {
        RecordCursor record = marker.records();
        return record.next()
                && record.keyLength() >= 4
                && ByteBuffer.wrap(record.array()).getShort(record.keyStart() + 2) == COMMIT;
    }

    /** Returns the number of the coordinator's decision, which stands where Kafka has the coordinator's epoch. */
    public static int number(RecordBatch marker) {
        RecordCursor record = marker.records();
        return record.next() && record.valueLength() >= 6
                ? ByteBuffer.wrap(record.array()).getInt(record.valueStart() + 2)
                : 0;
    }

    /** Returns what a marker aborts, or null if that is nothing. */
    public static @Nullable Span span(RecordBatch marker) {
        RecordCursor record = marker.records();
        if (!record.next() || !record.nextHeader() || record.headerValueLength() != SPAN_BYTES) {
            return null;
        }
        ByteBuffer bytes = ByteBuffer.wrap(record.array(), record.headerValueStart(), SPAN_BYTES);
        return new Span(bytes.getLong(), bytes.getLong());
    }

    private static Header header(Span span) {
        ByteBuffer bytes =
                ByteBuffer.allocate(SPAN_BYTES).putLong(span.firstOffset()).putLong(span.settledOffset());
        return Header.newBuilder()
                .setKey(SPAN_HEADER)
                .setValue(ByteString.copyFrom(bytes.array()))
                .build();
    }
}
