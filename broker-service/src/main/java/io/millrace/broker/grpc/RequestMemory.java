package io.millrace.broker.grpc;

import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.base.Invariant;
import io.millrace.base.MemoryBudget;
import io.millrace.v1.ErrorReason;
import org.jspecify.annotations.Nullable;

/**
 * What one call's requests hold before {@link Produce} has them: the message that is arriving, in network buffers,
 * and whole ones on the heap. It is a tracer because gRPC tells a tracer of every end of a call, while a listener may
 * never see a message that was parsed for it.
 */
final class RequestMemory extends ServerStreamTracer {
    private static final Context.Key<RequestMemory> KEY = Context.key("millrace-request-memory");

    private final MemoryBudget budget;
    // Only the connection's network thread uses these two.
    private @Nullable Connection connection;
    private long partialBytes;
    private long copiedBytes;
    private @Nullable Runnable waiter;
    private boolean closed;

    RequestMemory(MemoryBudget budget) {
        this.budget = budget;
    }

    static ServerStreamTracer.Factory factory(MemoryBudget budget) {
        return new ServerStreamTracer.Factory() {
            @Override
            public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
                return new RequestMemory(budget);
            }
        };
    }

    /** Returns that of the call that is starting, or whose message is being parsed. */
    static RequestMemory current() {
        return Invariant.present(KEY.get(), "request memory");
    }

    /** Runs {@code readNext} once the broker has room for another request, unless the call ends first. */
    void whenRoom(Runnable readNext) {
        synchronized (this) {
            waiter = readNext;
            if (closed || !budget.hasRoomOrElse(readNext)) {
                return;
            }
        }
        readNext.run();
    }

    synchronized boolean tryTake(long bytes) {
        if (closed || !budget.tryTake(bytes)) {
            return false;
        }
        copiedBytes += bytes;
        return true;
    }

    synchronized void take(long bytes) {
        if (!closed) {
            budget.take(bytes);
            copiedBytes += bytes;
        }
    }

    void release(ProduceMessage.Copied message) {
        synchronized (this) {
            if (closed) {
                return;
            }
            copiedBytes -= message.bytes().size();
        }
        budget.release(message.bytes().size());
    }

    MillraceException busy() {
        return new MillraceException(
                        ErrorReason.ERROR_REASON_BROKER_BUSY,
                        "the broker's memory for produce requests is full; nothing was written, so retry after a pause")
                .with("limit", budget.capBytes());
    }

    @Override
    public Context filterContext(Context context) {
        return context.withValue(KEY, this);
    }

    @Override
    public void serverCallStarted(ServerCallInfo<?, ?> call) {
        connection = Connection.of(call.getAttributes());
    }

    @Override
    public void inboundWireSize(long bytes) {
        countPartial(bytes);
    }

    @Override
    public void inboundMessageRead(int number, long wireBytes, long uncompressedBytes) {
        countPartial(-partialBytes);
    }

    @Override
    public void streamClosed(Status status) {
        countPartial(-partialBytes);
        long freed;
        synchronized (this) {
            closed = true;
            if (waiter != null) {
                budget.stopWaiting(waiter);
            }
            freed = copiedBytes;
            copiedBytes = 0;
        }
        if (freed > 0) {
            budget.release(freed);
        }
    }

    private void countPartial(long change) {
        if (connection != null && change != 0) {
            partialBytes += change;
            connection.countPartial(change);
        }
    }
}
