package io.millrace.broker.consume;

import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.routing.PartitionCursor;
import io.millrace.broker.routing.PlainRecords;
import io.millrace.v1.Delivery;
import java.nio.ByteBuffer;

/**
 * What one read gives a member: records of one leader epoch, so that any offset among them can be committed with it.
 *
 * @param lastOffset of the last record, if there is one
 * @param storedBytes about what the records took in the log
 */
record Page(
        ByteBuffer encoded, int records, long lastOffset, long nextOffset, int epoch, int storedBytes, long logEnd) {
    static Page of(PartitionCursor.Chunk chunk, long offset, long logEnd, int maxRecords, int maxBytes) {
        PlainRecords records = new PlainRecords(
                Delivery.RECORDS_FIELD_NUMBER,
                maxRecords,
                maxBytes,
                chunk.batches().remaining(),
                chunk.aborted());
        long next = offset;
        int epoch = -1;
        long storedBytes = 0;
        for (RecordBatch batch : Batches.in(chunk.batches())) {
            if (next > offset && batch.leaderEpoch() != epoch) {
                break;
            }
            int before = records.count();
            long reached = records.add(batch, next);
            storedBytes += (long) batch.sizeInBytes() * (records.count() - before) / Math.max(1, batch.recordCount());
            if (reached > next) {
                next = reached;
                epoch = batch.leaderEpoch();
            }
            if (reached < batch.nextOffset()) {
                break;
            }
        }
        return new Page(
                records.encoded(), records.count(), records.lastOffset(), next, epoch, (int) storedBytes, logEnd);
    }
}
