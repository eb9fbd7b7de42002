package io.millrace.client;

import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.v1.AccessServiceGrpc;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.DescribeIdentityRequest;
import io.millrace.v1.DescribeIdentityResponse;
import io.millrace.v1.PackedBatch;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceStreamRequest;
import io.millrace.v1.ProduceStreamResponse;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The pipelined stream of requests for one leader, reopened when it breaks or falls silent. Every request is answered
 * exactly once, inside {@link #poll} or {@link #abandon}. Only the sender uses it.
 */
final class ProduceStream {
    private static final int BATCHES_PER_STEP = 100;
    private static final long STEP_NANOS = 50 * Nanos.MILLISECOND;
    private static final long LONGEST_PASSING_ON_NANOS = 2 * Nanos.SECOND;
    private static final long UNSET = Long.MIN_VALUE;

    private record Request(List<Integer> partitions, Consumer<List<AttemptResult>> onAnswer) {}

    final int leader;
    /** To the leader, or to a broker that forwards. */
    final Connection connection;

    private final long requestTimeoutNanos;
    private final Runnable wakeSender;
    private final Backoff backoff = new Backoff();
    private final Map<Long, Request> outstanding = new LinkedHashMap<>();

    private @Nullable Call current;
    private @Nullable MillraceException outage;
    private long nextId;
    private boolean hasAnswered;
    private boolean wasForwarded;
    private boolean wasIdle = true;
    /** The last time that the broker answered, or had nothing to answer. */
    private long heardAt;

    private long passingOnUntil = UNSET;

    ProduceStream(int leader, Connection connection, long requestTimeoutNanos, Runnable wakeSender) {
        this.leader = leader;
        this.connection = connection;
        this.requestTimeoutNanos = requestTimeoutNanos;
        this.wakeSender = wakeSender;
    }

    /** Hands out the answers that have come. */
    void poll(long now) {
        if (current != null) {
            receive(current, now);
        }
        wasIdle = isIdle();
    }

    /** Opens the stream, unless it is open or has only just failed. */
    void open(long now) {
        if (current == null && backoff.isOver(now)) {
            current = new Call();
            heardAt = now;
            current.start();
        }
    }

    /** Is false until the stream is connected, so a broker that is down puts no batch in doubt. */
    boolean isReady() {
        return current != null && current.end == null && current.lapse == null && current.call.isReady();
    }

    boolean isIdle() {
        return outstanding.isEmpty();
    }

    /** Returns whether the last {@link #poll} left nothing unanswered. */
    boolean wasIdle() {
        return wasIdle;
    }

    boolean hasAnswered() {
        return hasAnswered;
    }

    /** Returns whether the broker passed the last request that it answered on to another. */
    boolean wasForwarded() {
        return wasForwarded;
    }

    boolean isSilentFor(long nanos, long now) {
        return current != null && now - heardAt >= nanos;
    }

    /**
     * Returns whether a broker that forwards may still be bringing the unanswered batches to their new leaders, if it
     * has known of them since this was first asked. Sending thousands again meanwhile would double the leaders' work.
     */
    boolean isPassingOn(long now) {
        if (passingOnUntil == UNSET) {
            int batches = outstanding.values().stream()
                    .mapToInt(request -> request.partitions.size())
                    .sum();
            passingOnUntil = now + Math.min(batches / BATCHES_PER_STEP * STEP_NANOS, LONGEST_PASSING_ON_NANOS);
        }
        return now < passingOnUntil;
    }

    boolean isOnAbandonedSocket() {
        return current != null && current.socket.isAbandoned();
    }

    /** Ends the stream, and answers the requests that are still unanswered as unknown. */
    void abandon(MillraceException cause, long now) {
        if (current != null) {
            current.call.cancel("the broker is silent", null);
            broken(cause, now);
        }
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
        passingOnUntil = UNSET;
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
                current.call.cancel("the producer has moved on", null);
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
                hasAnswered = true;
                wasForwarded = response.getResponse().getForwarded();
                backoff.succeeded();
                List<AttemptResult> results = AttemptResult.of(response, request.partitions);
                if (call.lapse == null && results.get(0) instanceof AttemptResult.Dismissed dismissed) {
                    // The broker would end the stream too, but only at its next review.
                    call.lapse = dismissed.error();
                    call.call.halfClose();
                }
                request.onAnswer.accept(results);
            }
        }
        if (end != null) {
            broken(call.lapse != null && isIdle() ? call.lapse : end, now);
        } else if (isIdle() && isReady()) {
            heardAt = now;
        } else if (now >= Math.max(heardAt, excusedAt(call, now)) + requestTimeoutNanos) {
            if (!call.socket.isAbandoned()) {
                connection.abandonSocket();
            }
            abandon(
                    Failures.of(
                            Status.Code.UNAVAILABLE,
                            "no answer from " + connection + " for " + Nanos.format(requestTimeoutNanos)),
                    now);
        }
    }

    /** A broker reads nothing from a client that is past its rate, so a long silence is a reason to ask for that. */
    private long excusedAt(Call call, long now) {
        CompletableFuture<DescribeIdentityResponse> inquiry = call.inquiry;
        if (inquiry != null && inquiry.isDone()) {
            call.inquiry = null;
            if (!inquiry.isCompletedExceptionally()
                    && inquiry.join().getQuota().hasProduceBytesPerSecond()
                    && !call.socket.isAbandoned()) {
                call.excusedAt = now;
            }
        } else if (inquiry == null
                && connection.credentials().isTls()
                && now >= Math.max(heardAt, call.inquiredAt) + requestTimeoutNanos / 3) {
            call.inquiredAt = now;
            call.inquiry = connection.call(
                    AccessServiceGrpc.getDescribeIdentityMethod(),
                    DescribeIdentityRequest.getDefaultInstance(),
                    requestTimeoutNanos);
        }
        return call.excusedAt;
    }

    private void broken(MillraceException cause, long now) {
        current = null;
        outage = cause;
        backoff.failed(now);
        // A broker answers all that it has taken before it turns a caller away.
        AttemptResult result =
                Failures.isDismissal(cause) ? new AttemptResult.Dismissed(cause) : new AttemptResult.Unknown(cause);
        for (Request request : outstanding.values()) {
            request.onAnswer.accept(Collections.nCopies(request.partitions.size(), result));
        }
        outstanding.clear();
    }

    /** One gRPC call. Its listener runs on the network thread, and only passes events on. */
    private final class Call extends ClientCall.Listener<ProduceStreamResponse> {
        final Connection.Socket socket = connection.socket();
        final ClientCall<ProduceStreamRequest, ProduceStreamResponse> call =
                connection.newStream(BrokerServiceGrpc.getProduceStreamMethod());
        final Queue<ProduceStreamResponse> responses = new ConcurrentLinkedQueue<>();
        volatile @Nullable MillraceException end;

        /** Why it takes no more requests: the identity that it was opened with is no longer accepted. */
        @Nullable
        MillraceException lapse;

        @Nullable
        CompletableFuture<DescribeIdentityResponse> inquiry;

        long inquiredAt;
        long excusedAt;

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
