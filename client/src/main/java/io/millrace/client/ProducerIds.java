package io.millrace.client;

import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.InitProducerRequest;
import io.millrace.v1.InitProducerResponse;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** The producer's latest id, which all its partitions start from. Only the sender uses it, and it never blocks. */
final class ProducerIds {
    private final Connection connection;
    private final long timeoutNanos;
    private final Runnable wakeSender;
    private final Backoff backoff = new Backoff();
    private @Nullable CompletableFuture<InitProducerResponse> call;
    private @Nullable InitProducerResponse latest;
    private @Nullable MillraceException failure;

    ProducerIds(Connection connection, long timeoutNanos, Runnable wakeSender) {
        this.connection = connection;
        this.timeoutNanos = timeoutNanos;
        this.wakeSender = wakeSender;
    }

    /** Returns the latest id unless that is {@code used}; otherwise sees to it that a new one comes. */
    @SuppressWarnings("FutureReturnValueIgnored") // The outcome is read from the call itself.
    @Nullable
    InitProducerResponse otherThan(long used, long now) {
        if (call != null && call.isDone()) {
            try {
                latest = call.join();
                failure = null;
                backoff.succeeded();
            } catch (CompletionException e) {
                failure = GrpcErrors.fromThrowable(e);
                backoff.failed(now);
            }
            call = null;
        }
        if (latest != null && latest.getProducerId() != used) {
            return latest;
        }
        if (call == null && backoff.isOver(now)) {
            call = connection.call(
                    BrokerServiceGrpc.getInitProducerMethod(), InitProducerRequest.getDefaultInstance(), timeoutNanos);
            call.whenComplete((id, thrown) -> wakeSender.run());
        }
        return null;
    }

    /** Returns why the last request for an id failed, if it did. */
    @Nullable
    MillraceException failure() {
        return failure;
    }
}
