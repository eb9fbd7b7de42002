package io.millrace.broker.grpc;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.routing.PartitionCursor;
import io.millrace.broker.routing.PlainRecords;
import io.millrace.broker.routing.Reads;
import io.millrace.v1.Cursor;
import io.millrace.v1.FetchRequest;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.Isolation;
import java.util.List;

/**
 * A valid fetch, and how to make its responses.
 *
 * @param maxWaitMs how long the first response may wait for records
 */
record FetchPlan(String topicId, List<PartitionCursor> cursors, int maxBytes, int maxWaitMs, boolean packed) {
    private static final int DEFAULT_MAX_BYTES = 1 << 20;
    private static final int MAX_WAIT_MS = 300_000;

    static FetchPlan of(Reads reads, FetchRequest request) {
        LocalTopic topic = reads.topic(request.getTopic(), request.getTopicId());
        checkIsolation(request.getIsolation());
        Cursor.Builder start =
                Cursor.newBuilder().setPartition(request.getPartition()).setOffset(request.getOffset());
        if (request.hasLeaderEpoch()) {
            start.setLeaderEpoch(request.getLeaderEpoch());
        }
        return new FetchPlan(
                topic.image().id(),
                reads.open(topic, List.of(start.build()), request.getRack(), request.getIsolation()),
                maxBytes(request.getMaxBytes()),
                Math.min(notNegative("max_wait_ms", request.getMaxWaitMs()), MAX_WAIT_MS),
                request.getPacked());
    }

    static FetchPlan of(Reads reads, FetchStreamRequest request) {
        LocalTopic topic = reads.topic(request.getTopic(), request.getTopicId());
        checkIsolation(request.getIsolation());
        Cursor.Builder single =
                Cursor.newBuilder().setPartition(request.getPartition()).setOffset(request.getOffset());
        if (request.hasLeaderEpoch()) {
            single.setLeaderEpoch(request.getLeaderEpoch());
        }
        if (request.getCursorsCount() > 0 && !single.build().equals(Cursor.getDefaultInstance())) {
            throw MillraceException.invalidField(
                    "cursors", "takes the place of partition, offset and leader_epoch; set one or the other");
        }
        List<Cursor> starts = request.getCursorsCount() > 0 ? request.getCursorsList() : List.of(single.build());
        return new FetchPlan(
                topic.image().id(),
                reads.open(topic, starts, request.getRack(), request.getIsolation()),
                maxBytes(request.getMaxBytes()),
                0,
                request.getPacked());
    }

    static void checkIsolation(Isolation isolation) {
        if (isolation == Isolation.UNRECOGNIZED) {
            throw MillraceException.invalidField("isolation", "is no value of Isolation");
        }
    }

    /** Makes one partition's next response of what was read at its cursor, and moves the cursor past it. */
    EncodedReply reply(PartitionCursor cursor, PartitionCursor.Chunk chunk, int allowedBytes) {
        List<RecordBatch> batches = Batches.in(chunk.batches());
        if (packed) {
            if (!batches.isEmpty()) {
                cursor.advanceTo(
                        batches.getLast().nextOffset(), batches.getLast().leaderEpoch());
            }
            return EncodedReply.packed(
                    head(cursor, chunk).addAllAborted(chunk.aborted()).build(), chunk.batches());
        }
        PlainRecords records = new PlainRecords(
                FetchResponse.RECORDS_FIELD_NUMBER,
                Integer.MAX_VALUE,
                allowedBytes,
                chunk.batches().remaining(),
                chunk.aborted());
        for (RecordBatch batch : batches) {
            long reached = records.add(batch, cursor.offset());
            if (reached > cursor.offset()) {
                cursor.advanceTo(reached, batch.leaderEpoch());
            }
            if (reached < batch.nextOffset()) {
                break;
            }
        }
        return EncodedReply.plain(head(cursor, chunk).build(), records.encoded());
    }

    private FetchResponse.Builder head(PartitionCursor cursor, PartitionCursor.Chunk chunk) {
        FetchResponse.Builder head = FetchResponse.newBuilder()
                .setTopicId(topicId)
                .setPartition(cursor.partition())
                .setNextOffset(cursor.offset())
                .setHighWatermark(chunk.highWatermark())
                .setLastStableOffset(chunk.lastStableOffset())
                .setLogStartOffset(chunk.logStartOffset())
                .setForwarded(chunk.forwarded());
        cursor.leaderEpoch().ifPresent(head::setLeaderEpoch);
        return head;
    }

    private static int maxBytes(int wanted) {
        return wanted == 0 ? DEFAULT_MAX_BYTES : Math.min(notNegative("max_bytes", wanted), Limits.MAX_BATCH_BYTES);
    }

    private static int notNegative(String field, int value) {
        if (value < 0) {
            throw MillraceException.invalidField(field, "is " + value + "; it must not be negative");
        }
        return value;
    }
}
