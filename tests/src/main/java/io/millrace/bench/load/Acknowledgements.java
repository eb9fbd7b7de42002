package io.millrace.bench.load;

import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** Counts a producer's callbacks, so that a run with a failed or missing write gives no figure. */
final class Acknowledgements {
    private final CountDownLatch missing;
    private volatile @Nullable Throwable failure;

    Acknowledgements(int records) {
        missing = new CountDownLatch(records);
    }

    void add(@Nullable Throwable failure) {
        if (failure != null) {
            this.failure = failure;
        }
        missing.countDown();
    }

    void await() throws InterruptedException {
        missing.await();
        if (failure != null) {
            throw new IllegalStateException("A write failed", failure);
        }
    }
}
