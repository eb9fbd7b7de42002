package io.millrace.client;

import io.grpc.Status;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.ListOffsetsResponse;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a reader supplied with responses. It reopens the stream only between responses and from the reader's own
 * positions, so nothing is skipped or repeated. It has no thread: the reader drives it, under its lock.
 */
final class Prefetcher {
    // Below half of the smallest region of G1, which allocates anything larger slowly.
    private static final int RESPONSE_BYTES = 500_000;
    private static final long NEVER = Long.MAX_VALUE;

    private final Connection connection;
    private final ReadPositions positions;
    private final ReaderOptions options;
    private final Runnable wakeReader;
    private final Backoff backoff = new Backoff();

    private @Nullable FetchStream stream;
    private long unreachableSince = NEVER;
    // A quiet stream shows neither new partitions nor a dead socket. Listing the offsets now and then shows both.
    private @Nullable CompletableFuture<ListOffsetsResponse> probe;
    private long probedAt = Nanos.now();

    Prefetcher(Connection connection, ReadPositions positions, ReaderOptions options, Runnable wakeReader) {
        this.connection = connection;
        this.positions = positions;
        this.options = options;
        this.wakeReader = wakeReader;
    }

    /**
     * Returns the next response, if one has come. The last one must have been decoded to its end.
     *
     * @throws MillraceException what ended the stream, unless a retry may still help; the next call starts afresh
     */
    @Nullable
    FetchResponse poll(long now) {
        probe(now);
        if (stream != null) {
            FetchResponse response = stream.poll();
            FetchStream.End end = response == null ? stream.end() : null;
            if (end == null) {
                return response;
            }
            stream = null;
            ended(end, now);
        }
        connect(now);
        return null;
    }

    void connect(long now) {
        if (stream == null && backoff.isOver(now)) {
            FetchStreamRequest request = FetchStreamRequest.newBuilder()
                    .setTopic(positions.topic)
                    .setTopicId(positions.topicId)
                    .addAllCursors(positions.cursors())
                    .setMaxBytes(Math.min(RESPONSE_BYTES, options.prefetchBytes))
                    .setIsolation(options.isolation)
                    .setPacked(true)
                    .build();
            stream = FetchStream.open(connection, request, options.prefetchBytes, wakeReader);
        }
    }

    /** Returns when to poll again even if nothing wakes the reader. */
    long nextTimerAt() {
        long nextProbeAt = probe == null ? probedAt + options.probeIntervalNanos : NEVER;
        return stream == null ? Math.min(nextProbeAt, backoff.retryAt()) : nextProbeAt;
    }

    long queuedBytes() {
        return stream == null ? 0 : stream.queuedBytes();
    }

    /** Drops all that was prefetched. */
    void reset() {
        if (stream != null) {
            if (stream.hasWorked()) {
                unreachableSince = NEVER;
            }
            stream.cancel();
            stream = null;
        }
    }

    private void ended(FetchStream.End end, long now) {
        if (end.hadWorked()) {
            backoff.succeeded();
        }
        backoff.failed(now);
        if (!Failures.isTransient(end.cause())) {
            unreachableSince = NEVER;
            throw end.cause();
        }
        if (end.hadWorked() || unreachableSince == NEVER) {
            unreachableSince = end.at();
        }
        if (end.at() - unreachableSince >= options.retryTimeoutNanos) {
            unreachableSince = NEVER;
            throw Failures.prefixed("gave up after " + Nanos.format(options.retryTimeoutNanos) + ": ", end.cause());
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The outcome is read from the probe itself.
    private void probe(long now) {
        if (probe != null && probe.isDone()) {
            CompletableFuture<ListOffsetsResponse> finished = probe;
            probe = null;
            try {
                if (positions.addNew(finished.join())) {
                    reset();
                }
            } catch (CompletionException e) {
                probeFailed(GrpcErrors.fromThrowable(e));
            }
        }
        if (probe == null && now >= probedAt + options.probeIntervalNanos) {
            probedAt = now;
            probe = connection.call(
                    BrokerServiceGrpc.getListOffsetsMethod(),
                    ReadPositions.offsetsRequest(positions.topic, options).build(),
                    probeTimeoutNanos());
            probe.whenComplete((offsets, thrown) -> wakeReader.run());
        }
    }

    private long probeTimeoutNanos() {
        return Math.min(connection.callTimeoutNanos(), Math.max(options.retryTimeoutNanos, Nanos.SECOND));
    }

    /** Any failure but silence reaches the stream too, and is handled there. */
    private void probeFailed(MillraceException failure) {
        if (failure.code() == Status.Code.DEADLINE_EXCEEDED && stream != null && stream.isSilentSince(probedAt)) {
            String message = "no answer from " + connection + " for " + Nanos.format(probeTimeoutNanos());
            stream.fail(Failures.of(Status.Code.UNAVAILABLE, message));
            connection.abandonSocket();
        }
    }
}
