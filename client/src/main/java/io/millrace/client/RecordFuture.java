package io.millrace.client;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A send's future, or one derived from it. It refuses to block the only thread that could complete it. */
final class RecordFuture<T> extends CompletableFuture<T> {
    private final Thread completer;

    RecordFuture(Thread completer) {
        this.completer = completer;
    }

    static MillraceException deadlock() {
        return Failures.of(
                Status.Code.FAILED_PRECONDITION,
                "a producer's callback cannot wait for that producer, which would deadlock;"
                        + " use whenCompleteAsync or another thread");
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new RecordFuture<>(completer);
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        refuseDeadlock();
        return super.get();
    }

    @Override
    public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        refuseDeadlock();
        return super.get(timeout, unit);
    }

    @Override
    public T join() {
        refuseDeadlock();
        return super.join();
    }

    private void refuseDeadlock() {
        if (!isDone() && completer.equals(Thread.currentThread())) {
            throw deadlock();
        }
    }
}
