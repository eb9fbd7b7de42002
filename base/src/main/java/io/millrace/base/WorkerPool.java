package io.millrace.base;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Threads for work that blocks. They end when idle. Callers bound how much they queue. */
public final class WorkerPool implements Executor, AutoCloseable {
    private final ThreadPoolExecutor executor;

    public WorkerPool(String name, int threads, Consumer<Throwable> fatal) {
        executor = new ThreadPoolExecutor(
                threads,
                threads,
                30,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform()
                        .name(name + "-", 0)
                        .daemon()
                        .uncaughtExceptionHandler((_, e) -> fatal.accept(e))
                        .factory(),
                new ThreadPoolExecutor.DiscardPolicy());
        executor.allowCoreThreadTimeOut(true);
    }

    @Override
    public void execute(Runnable task) {
        executor.execute(task);
    }

    /** Never interrupts a thread, because an interrupt closes any file channel that it is using. */
    @Override
    public void close() {
        executor.shutdown();
    }
}
