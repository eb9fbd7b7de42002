package io.millrace.client;

import com.google.protobuf.ByteString;
import io.grpc.stub.ServerCallStreamObserver;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.v1.Cursor;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.Isolation;
import java.util.HashMap;
import java.util.Map;

/** One packed FetchStream of a {@link FakeBroker}, served under the broker's monitor. */
final class FakeFetch {
    final FetchStreamRequest request;

    private final FakeBroker broker;
    private final ServerCallStreamObserver<FetchResponse> responses;
    private final Map<Integer, Long> nextOffsets = new HashMap<>();

    FakeFetch(FakeBroker broker, FetchStreamRequest request, ServerCallStreamObserver<FetchResponse> responses) {
        this.broker = broker;
        this.request = request;
        this.responses = responses;
        responses.setOnReadyHandler(broker::serveFetches);
        responses.setOnCancelHandler(() -> broker.fetches.remove(this));
    }

    boolean isBlocked() {
        return !responses.isReady();
    }

    void serve() {
        try {
            broker.checkTopic(request.getTopic(), request.getTopicId());
            boolean progressed = true;
            while (progressed && responses.isReady()) {
                progressed = false;
                for (Cursor cursor : request.getCursorsList()) {
                    progressed |= serve(cursor);
                }
            }
        } catch (MillraceException e) {
            broker.fetches.remove(this);
            responses.onError(GrpcErrors.toStatus(e));
        }
    }

    private boolean serve(Cursor cursor) {
        FakePartition partition = broker.partitions.get(cursor.getPartition());
        long offset = nextOffsets.getOrDefault(cursor.getPartition(), cursor.getOffset());
        MillraceException refusal = broker.refuseFetch.apply(cursor);
        if (refusal != null) {
            throw refusal.with("partition", cursor.getPartition());
        }
        if (offset > partition.end()) {
            throw new MillraceException(ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE, "past the end");
        }
        if (offset == partition.end() && nextOffsets.containsKey(cursor.getPartition())) {
            return false;
        }
        if (broker.breakFetch.getAsBoolean()) {
            throw new MillraceException(ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE, "cut by the test");
        }
        FetchResponse.Builder response = FetchResponse.newBuilder()
                .setPartition(cursor.getPartition())
                .setTopicId(broker.topicId)
                .setHighWatermark(partition.end())
                .setLastStableOffset(partition.end())
                .setNextOffset(offset);
        for (RecordBatch batch : partition.batches) {
            if (batch.nextOffset() > offset) {
                ByteString more = response.getBatches().concat(ByteString.copyFrom(batch.buffer()));
                if (response.hasLeaderEpoch() && more.size() > request.getMaxBytes()) {
                    break;
                }
                response.setBatches(more).setNextOffset(batch.nextOffset()).setLeaderEpoch(batch.leaderEpoch());
            }
        }
        if (request.getIsolation() != Isolation.ISOLATION_READ_UNCOMMITTED) {
            response.addAllAborted(partition.aborted);
        }
        nextOffsets.put(cursor.getPartition(), response.getNextOffset());
        responses.onNext(response.build());
        return true;
    }
}
