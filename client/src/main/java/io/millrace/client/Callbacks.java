package io.millrace.client;

import io.millrace.v1.Position;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Completes a producer's futures on a thread of its own, so that users' code cannot hold up retries and timeouts. A
 * batch keeps its memory until its callbacks have run, which bounds the queue here.
 */
final class Callbacks {
    private static final long STUCK_NANOS = 10 * Nanos.SECOND;
    private static final long NOT_RUNNING = Long.MAX_VALUE;

    private final Accumulator accumulator;
    private final BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
    private final Thread thread;
    private volatile long stuckAt = NOT_RUNNING;
    private long warnedOf = NOT_RUNNING;
    private boolean finished;

    Callbacks(Accumulator accumulator, String threadName, Runnable onFinish) {
        this.accumulator = accumulator;
        this.thread = new Thread(
                () -> {
                    drain();
                    onFinish.run();
                },
                threadName);
        thread.setDaemon(true);
    }

    Thread thread() {
        return thread;
    }

    boolean isCurrentThread() {
        return thread.equals(Thread.currentThread());
    }

    void succeed(PendingBatch batch, Position position) {
        queue.add(() -> complete(batch, () -> batch.succeed(position)));
    }

    void fail(PendingBatch batch, DeliveryException failure) {
        queue.add(() -> complete(batch, () -> batch.fail(failure)));
    }

    /** Ends the thread once it has run all that is queued. */
    void finish() {
        queue.add(() -> finished = true);
    }

    /** Called by the sender alone. It covers the ways to block that {@link RecordFuture} cannot see. */
    void warnIfStuck(long now) {
        long since = stuckAt;
        if (now >= since && warnedOf != since) {
            warnedOf = since;
            Throwable where = new Throwable("the stack of " + thread.getName());
            where.setStackTrace(thread.getStackTrace());
            System.getLogger(Producer.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            "The callbacks of one batch have run for over " + Nanos.format(STUCK_NANOS)
                                    + ", and no other record of this producer can complete meanwhile."
                                    + " Move slow or blocking work to whenCompleteAsync.",
                            where);
        }
    }

    private void complete(PendingBatch batch, Runnable completion) {
        stuckAt = Nanos.now() + STUCK_NANOS;
        try {
            completion.run();
        } finally {
            stuckAt = NOT_RUNNING;
            accumulator.release(batch);
        }
    }

    private void drain() {
        while (!finished) {
            try {
                queue.take().run();
            } catch (InterruptedException e) {
                // A callback left the flag set. Other records' futures still have to complete.
            }
        }
    }
}
