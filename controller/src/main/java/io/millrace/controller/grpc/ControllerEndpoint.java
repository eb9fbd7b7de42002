package io.millrace.controller.grpc;

import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.base.Loop;
import io.millrace.controller.BrokerLink;
import io.millrace.controller.Controller;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.ControllerServiceGrpc;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;

/** Carries ControllerService's calls onto the controller's loop. */
public final class ControllerEndpoint extends ControllerServiceGrpc.ControllerServiceImplBase {
    private final Loop loop;
    private final Controller controller;

    public ControllerEndpoint(Loop loop, Controller controller) {
        this.loop = loop;
        this.controller = controller;
    }

    @Override
    public StreamObserver<SessionRequest> session(StreamObserver<SessionResponse> responses) {
        ignoreCancellation(responses);
        return new Session(responses);
    }

    @Override
    public void change(ChangeRequest request, StreamObserver<ChangeResponse> responses) {
        ignoreCancellation(responses);
        loop.execute(() -> controller.change(
                request,
                response -> {
                    responses.onNext(response);
                    responses.onCompleted();
                },
                refusal -> responses.onError(GrpcErrors.toStatus(refusal))));
    }

    /** Without a handler, gRPC throws at whoever answers a cancelled call. */
    private static void ignoreCancellation(StreamObserver<?> responses) {
        ((ServerCallStreamObserver<?>) responses).setOnCancelHandler(() -> {});
    }

    private final class Session implements StreamObserver<SessionRequest>, BrokerLink {
        private final StreamObserver<SessionResponse> responses;
        // Touched only on the loop.
        private boolean closed;

        Session(StreamObserver<SessionResponse> responses) {
            this.responses = responses;
        }

        @Override
        public void onNext(SessionRequest message) {
            loop.execute(() -> controller.receive(this, message));
        }

        @Override
        public void onError(Throwable broken) {
            loop.execute(() -> controller.disconnected(this));
        }

        @Override
        public void onCompleted() {
            loop.execute(() -> {
                controller.disconnected(this);
                end(responses::onCompleted);
            });
        }

        @Override
        public void send(SessionResponse message) {
            if (!closed) {
                responses.onNext(message);
            }
        }

        @Override
        public void close(MillraceException why) {
            end(() -> responses.onError(GrpcErrors.toStatus(why)));
        }

        private void end(Runnable how) {
            if (!closed) {
                closed = true;
                how.run();
            }
        }
    }
}
