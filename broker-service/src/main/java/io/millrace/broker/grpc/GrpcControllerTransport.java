package io.millrace.broker.grpc;

import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.stub.ClientCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.broker.cluster.ControllerTransport;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.ControllerServiceGrpc;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;
import io.millrace.v1.ErrorReason;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Reaches the controller over its gRPC service, also when it runs in this process. */
public final class GrpcControllerTransport implements ControllerTransport {
    private static final long CHANGE_TIMEOUT_SECONDS = 30;

    private final ControllerServiceGrpc.ControllerServiceStub stub;

    public GrpcControllerTransport(Channel channel) {
        stub = ControllerServiceGrpc.newStub(channel);
    }

    @Override
    public Session openSession(Consumer<SessionResponse> received, Consumer<MillraceException> ended) {
        var requests = (ClientCallStreamObserver<SessionRequest>) stub.session(new Responses<>(
                received,
                failure -> ended.accept(GrpcErrors.fromThrowable(failure)),
                () -> ended.accept(unavailable("it ended the session"))));
        return new Session() {
            @Override
            public void send(SessionRequest message) {
                // A heartbeat that the controller is not taking is stale by the time that it would.
                if (!message.hasHeartbeat() || requests.isReady()) {
                    requests.onNext(message);
                }
            }

            @Override
            public void close() {
                requests.cancel("the broker gave the session up", null);
            }
        };
    }

    @Override
    public CompletableFuture<ChangeResponse> change(ChangeRequest request) {
        CompletableFuture<ChangeResponse> result = new CompletableFuture<>();
        // Outside the caller's gRPC context: others may be waiting for this change when that caller hangs up.
        Context.ROOT.run(() -> stub.withDeadlineAfter(CHANGE_TIMEOUT_SECONDS, TimeUnit.SECONDS)
                .change(
                        request,
                        new Responses<>(
                                result::complete,
                                failure -> result.completeExceptionally(explain(failure)),
                                () -> {})));
        return result;
    }

    private static MillraceException explain(Throwable thrown) {
        MillraceException failure = GrpcErrors.fromThrowable(thrown);
        return failure.reason() == ErrorReason.ERROR_REASON_UNSPECIFIED ? unavailable(failure.getMessage()) : failure;
    }

    private static MillraceException unavailable(String detail) {
        return new MillraceException(
                ErrorReason.ERROR_REASON_CONTROLLER_UNAVAILABLE,
                "the controller did not answer (" + detail + "); see whether the change was made, and retry if not");
    }

    private record Responses<T>(Consumer<T> next, Consumer<Throwable> failed, Runnable completed)
            implements StreamObserver<T> {
        @Override
        public void onNext(T value) {
            next.accept(value);
        }

        @Override
        public void onError(Throwable failure) {
            failed.accept(failure);
        }

        @Override
        public void onCompleted() {
            completed.run();
        }
    }
}
