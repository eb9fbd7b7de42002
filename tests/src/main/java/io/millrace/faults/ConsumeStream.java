package io.millrace.faults;

import io.grpc.Channel;
import io.grpc.StatusException;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.BlockingClientCall;
import io.millrace.api.GrpcErrors;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.GroupServiceGrpc;
import io.millrace.v1.Join;
import io.millrace.v1.Ping;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A plain stub's Consume calls, one after another. It lets go of one that has ended, failed or fallen silent. */
public final class ConsumeStream implements AutoCloseable {
    private static final long SILENCE_MS = 4_000;

    private final String name;
    private final Surprises surprises;
    private @Nullable BlockingClientCall<ConsumeRequest, ConsumeResponse> call;
    private Runnable beforeEnd = () -> {};
    private long heardAtNanos;

    /** Work with the stream. A write that waits too long times out. */
    public interface Work {
        /** Does it. */
        void run() throws InterruptedException, StatusException, TimeoutException;
    }

    /** Failures and skipped records go to {@code surprises}, under this name. */
    public ConsumeStream(String name, Surprises surprises) {
        this.name = name;
        this.surprises = surprises;
    }

    /** Does the work, and ends the call if that fails, also in a unary call. */
    public void attempt(Work work) throws InterruptedException {
        try {
            work.run();
        } catch (StatusException | StatusRuntimeException e) {
            surprises.failed(name, GrpcErrors.fromThrowable(e));
            close();
        } catch (TimeoutException _) {
            close();
        }
    }

    /** Returns whether there is a call. Without one, nothing is sent or received. */
    public boolean isOpen() {
        return call != null;
    }

    /** Starts the next call. {@code beforeEnd} runs just before that is let go of. */
    public void join(Channel channel, Join.Builder join, Runnable beforeEnd)
            throws InterruptedException, StatusException, TimeoutException {
        this.beforeEnd = beforeEnd;
        call = GroupServiceGrpc.newBlockingV2Stub(channel).consume();
        heardAtNanos = System.nanoTime();
        send(ConsumeRequest.newBuilder().setJoin(join.setClientId(name)));
    }

    /** Asks for a sign of life. */
    public void ping() throws InterruptedException, StatusException, TimeoutException {
        send(ConsumeRequest.newBuilder().setPing(Ping.getDefaultInstance()));
    }

    /** A write to a call that has ended is dropped, and the next read tells why. */
    public void send(ConsumeRequest.Builder request) throws InterruptedException, StatusException, TimeoutException {
        if (call != null) {
            var _ = call.write(request.build(), SILENCE_MS, TimeUnit.MILLISECONDS);
        }
    }

    /** Returns the next response, or null if none is waiting. */
    public @Nullable ConsumeResponse poll() throws InterruptedException, StatusException {
        try {
            ConsumeResponse response = call == null ? null : call.read(5, TimeUnit.MILLISECONDS);
            if (response != null) {
                heardAtNanos = System.nanoTime();
                if (response.getDelivery().hasSkip()) {
                    surprises.surprise(name + " skipped: "
                            + response.getDelivery().getSkip().getCause().getMessage());
                }
                return response;
            }
            close();
        } catch (TimeoutException _) {
            if (System.nanoTime() - heardAtNanos > TimeUnit.MILLISECONDS.toNanos(SILENCE_MS)) {
                close();
            }
        }
        return null;
    }

    /** Closes the sending side, which leaves the group in good order. */
    public void leave() {
        if (call != null) {
            call.halfClose();
        }
    }

    /** Cuts the call off, as the death of a member would. */
    @Override
    public void close() {
        if (call != null) {
            beforeEnd.run();
            call.cancel("the member is gone", null);
            discardResponses(call);
            call = null;
        }
    }

    /** gRPC frees the buffers of the responses that it holds only by delivering them. */
    private static void discardResponses(BlockingClientCall<?, ?> cancelled) {
        try {
            while (cancelled.read(SILENCE_MS, TimeUnit.MILLISECONDS) != null) {}
        } catch (StatusException | TimeoutException _) {
            // The call's end, which follows its responses.
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }
}
