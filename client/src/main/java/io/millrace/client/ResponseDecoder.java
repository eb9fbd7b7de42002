package io.millrace.client;

import io.millrace.api.ByteStrings;
import io.millrace.api.MillraceException;
import io.millrace.batch.AbortedBatches;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.Isolation;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns one packed response into records, a bounded amount at a time, and moves its partition's position along. */
final class ResponseDecoder {
    // Roughly what the objects of a record, or of a header, take. Tiny records cost mostly this.
    private static final int OBJECT_BYTES = 64;

    final ReadPositions.Partition partition;

    private final String topic;
    private final FetchResponse response;
    private final ByteBuffer batches;
    private final AbortedBatches aborted;
    private @Nullable RecordCursor cursor;
    private long batchNextOffset;
    private int batchEpoch;
    private boolean done;

    ResponseDecoder(ReadPositions positions, FetchResponse response, Isolation isolation) {
        this.topic = positions.topic;
        this.partition = positions.get(response.getPartition());
        this.response = response;
        this.batches = ByteStrings.unwrap(response.getBatches());
        this.aborted = new AbortedBatches(response.getAbortedList());
        partition.highWatermark = isolation == Isolation.ISOLATION_READ_UNCOMMITTED
                ? response.getHighWatermark()
                : response.getLastStableOffset();
    }

    boolean isDone() {
        return done;
    }

    /**
     * Adds records until the response ends or about {@code budgetBytes} are spent, and returns what is left of them.
     * The position covers exactly the records added, also when this throws.
     */
    long decode(List<ConsumerRecord> records, long budgetBytes) {
        long left = budgetBytes;
        try {
            while (left > 0 && !done) {
                if (cursor != null) {
                    left = decodeBatch(cursor, records, left);
                } else if (batches.hasRemaining()) {
                    open(RecordBatch.take(batches));
                } else {
                    partition.advance(
                            response.getNextOffset(),
                            response.hasLeaderEpoch() ? response.getLeaderEpoch() : ReaderPosition.NO_LEADER_EPOCH);
                    done = true;
                }
            }
        } catch (MillraceException e) {
            String where = "cannot read partition " + partition.index + " of topic \"" + topic + "\" at offset "
                    + partition.offset + ": ";
            throw Failures.prefixed(where, e)
                    .with("topic", topic)
                    .with("partition", partition.index)
                    .with("offset", partition.offset);
        }
        return left;
    }

    private void open(RecordBatch batch) {
        if (!batch.checksumMatches()) {
            throw new MillraceException(ErrorReason.ERROR_REASON_CORRUPT_BATCH, "the batch fails its checksum");
        }
        batchNextOffset = batch.nextOffset();
        batchEpoch = batch.leaderEpoch();
        if (batch.isControl() || aborted.contains(batch)) {
            partition.advance(batchNextOffset, batchEpoch);
        } else {
            cursor = batch.records();
        }
    }

    private long decodeBatch(RecordCursor at, List<ConsumerRecord> records, long budgetBytes) {
        long left = budgetBytes;
        while (left > 0) {
            if (!at.next()) {
                partition.advance(batchNextOffset, batchEpoch);
                cursor = null;
                break;
            }
            if (at.offset() >= partition.offset) {
                records.add(new ConsumerRecord(topic, partition, batchEpoch, at));
                partition.advance(at.offset() + 1, batchEpoch);
                left -= at.sizeInBytes() + OBJECT_BYTES * (1L + at.headerCount());
            }
        }
        return left;
    }
}
