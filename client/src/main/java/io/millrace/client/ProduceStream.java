package io.millrace.client;

import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.PackedBatch;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceStreamRequest;
import io.millrace.v1.ProduceStreamResponse;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The pipelined stream of requests to one broker, reopened when it breaks or falls silent. Every request is answered
 * exactly once, inside {@link #poll}. Only the sender uses it.
 */
final class ProduceStream {
    private record Request(List<Integer> partitions, Consumer<List<AttemptResult>> onAnswer) {}

    private final Connection connection;
    private final long requestTimeoutNanos;
    private final Runnable wakeSender;
    private final Backoff backoff = new Backoff();
    private final Map<Long, Request> outstanding = new LinkedHashMap<>();

    private @Nullable Call current;
    private @Nullable MillraceException outage;
    private long nextId;
    /** The last time that the broker answered, or had nothing to answer. */
    private long heardAt;

    ProduceStream(Connection connection, long requestTimeoutNanos, Runnable wakeSender) {
        this.connection = connection;
        this.requestTimeoutNanos = requestTimeoutNanos;
        this.wakeSender = wakeSender;
    }

    /** Hands out the answers that have come, and opens the stream if there is work for it. */
    void poll(long now, boolean hasWork) {
        if (current != null) {
            receive(current, now);
        }
        if (current == null && hasWork && backoff.isOver(now)) {
            current = new Call();
            heardAt = now;
            current.start();
        }
    }

    /** Is false until the stream is connected, so a broker that is down puts no batch in doubt. */
    boolean isReady() {
        return current != null && current.end == null && current.call.isReady();
    }

    boolean isIdle() {
        return outstanding.isEmpty();
    }

    /** Returns why the last stream ended, unless the broker has answered since. */
    @Nullable
    MillraceException outage() {
        return outage;
    }

    /** Sends a request. {@link #isReady} must have been true since the last {@link #poll}. */
    void send(ProduceRequest request, long now, Consumer<List<AttemptResult>> onAnswer) {
        if (current == null) {
            throw new IllegalStateException("the stream is not open");
        }
        if (isIdle()) {
            heardAt = now;
        }
        List<Integer> partitions =
                request.getBatchesList().stream().map(PackedBatch::getPartition).toList();
        outstanding.put(++nextId, new Request(partitions, onAnswer));
        current.call.sendMessage(ProduceStreamRequest.newBuilder()
                .setId(nextId)
                .setRequest(request)
                .build());
    }

    /** Ends the stream, and drops the requests that are still unanswered. */
    void close() {
        if (current != null) {
            if (isIdle() && isReady()) {
                current.call.halfClose();
            } else {
                current.call.cancel("the producer is closed", null);
            }
            current = null;
        }
    }

    private void receive(Call call, long now) {
        // Read first, so that every response that came before the end is seen.
        MillraceException end = call.end;
        for (var response = call.responses.poll(); response != null; response = call.responses.poll()) {
            Request request = outstanding.remove(response.getId());
            if (request != null) {
                heardAt = now;
                outage = null;
                backoff.succeeded();
                request.onAnswer.accept(AttemptResult.of(response, request.partitions));
            }
        }
        if (end != null) {
            broken(end, now);
        } else if (isIdle() && isReady()) {
            heardAt = now;
        } else if (now >= heardAt + requestTimeoutNanos) {
            call.call.cancel("the broker is silent", null);
            connection.abandonSocket();
            broken(
                    Failures.of(
                            Status.Code.UNAVAILABLE,
                            "no answer from " + connection + " for " + Nanos.format(requestTimeoutNanos)),
                    now);
        }
    }

    private void broken(MillraceException cause, long now) {
        current = null;
        outage = cause;
        backoff.failed(now);
        AttemptResult unknown = new AttemptResult.Unknown(cause);
        for (Request request : outstanding.values()) {
            request.onAnswer.accept(Collections.nCopies(request.partitions.size(), unknown));
        }
        outstanding.clear();
    }

    /** One gRPC call. Its listener runs on the network thread, and only passes events on. */
    private final class Call extends ClientCall.Listener<ProduceStreamResponse> {
        final ClientCall<ProduceStreamRequest, ProduceStreamResponse> call =
                connection.newStream(BrokerServiceGrpc.getProduceStreamMethod());
        final Queue<ProduceStreamResponse> responses = new ConcurrentLinkedQueue<>();
        volatile @Nullable MillraceException end;

        void start() {
            call.start(this, new Metadata());
            call.request(1);
        }

        @Override
        public void onMessage(ProduceStreamResponse response) {
            responses.add(response);
            call.request(1);
            wakeSender.run();
        }

        @Override
        public void onReady() {
            wakeSender.run();
        }

        @Override
        public void onClose(Status status, Metadata trailers) {
            Status failure = status.isOk() ? Status.UNAVAILABLE.withDescription("it ended the stream") : status;
            end = connection.failure(failure.asRuntimeException(trailers));
            wakeSender.run();
        }
    }
}
