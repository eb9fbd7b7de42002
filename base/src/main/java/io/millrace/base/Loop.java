package io.millrace.base;

import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Runs tasks one at a time, in order. State that only one loop touches needs no lock. */
public interface Loop extends Executor {
    /** Runs {@code task} on this loop after at least {@code delayMs}. */
    Timer schedule(long delayMs, Runnable task);

    /** Runs {@code work} on {@code worker}, so that this loop never waits for it, and reports back on this loop. */
    default void offload(Executor worker, BlockingWork work, Runnable done, Consumer<IOException> failed) {
        worker.execute(() -> {
            try {
                work.run();
            } catch (IOException e) {
                execute(() -> failed.accept(e));
                return;
            }
            execute(done);
        });
    }

    /** A task that has yet to run. */
    interface Timer {
        void cancel();
    }

    /** Work that waits for a disk or a remote store. */
    interface BlockingWork {
        void run() throws IOException;
    }
}
