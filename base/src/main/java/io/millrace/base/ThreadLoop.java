package io.millrace.base;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A loop on a thread of its own. Tasks that arrive after {@link #close} are dropped.
 *
 * <p>Tasks wait in a plain queue, which a timer joins when it is due. In the executor's own, each would cost a reading
 * of the clock and a walk through a heap, and a failover queues tens of thousands.
 */
public final class ThreadLoop implements Loop, AutoCloseable {
    private final ScheduledThreadPoolExecutor executor;
    private final Consumer<Throwable> fatal;
    private final Object lock = new Object();
    private Queue<Runnable> waiting = new ArrayDeque<>();
    // Empty between rounds, and touched only on the thread.
    private Queue<Runnable> round = new ArrayDeque<>();
    private boolean closed;

    /** A task that throws has left its state half changed, so {@code fatal} is expected to end the process. */
    public ThreadLoop(String name, Consumer<Throwable> fatal) {
        this.fatal = fatal;
        executor = new ScheduledThreadPoolExecutor(
                1, Thread.ofPlatform().name(name).daemon().factory(), new ThreadPoolExecutor.DiscardPolicy());
        executor.setRemoveOnCancelPolicy(true);
        executor.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    }

    @Override
    public void execute(Runnable task) {
        synchronized (lock) {
            if (closed) {
                return;
            }
            waiting.add(task);
            if (waiting.size() == 1) {
                executor.execute(this::runRound);
            }
        }
    }

    @Override
    public Timer schedule(long delayMs, Runnable task) {
        Delayed delayed = new Delayed(task);
        if (delayMs <= 0) {
            execute(delayed);
        } else {
            delayed.due = executor.schedule(() -> execute(delayed), delayMs, TimeUnit.MILLISECONDS);
        }
        return delayed;
    }

    private void runRound() {
        Queue<Runnable> tasks;
        synchronized (lock) {
            tasks = waiting;
            waiting = round;
        }
        round = tasks;
        for (Runnable task; (task = tasks.poll()) != null; ) {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                fatal.accept(e);
            }
        }
    }

    /** Never interrupts the thread, because an interrupt closes any file channel that it is using. */
    @Override
    public void close() {
        synchronized (lock) {
            closed = true;
        }
        executor.shutdown();
    }

    private static final class Delayed implements Runnable, Timer {
        private final Runnable task;
        private volatile @Nullable Future<?> due;
        private volatile boolean cancelled;

        Delayed(Runnable task) {
            this.task = task;
        }

        @Override
        public void run() {
            if (!cancelled) {
                task.run();
            }
        }

        @Override
        public void cancel() {
            cancelled = true;
            Future<?> pending = due;
            if (pending != null) {
                pending.cancel(false);
            }
        }
    }
}
