package io.millrace.client;

import io.millrace.api.MillraceException;
import io.millrace.v1.Transaction;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The transaction that batches belong to. Its first failure, from whichever thread, rules out its commit. */
final class OpenTransaction {
    final Transaction id;

    private final AtomicReference<@Nullable MillraceException> failure = new AtomicReference<>();

    OpenTransaction(Transaction id) {
        this.id = id;
    }

    void fail(MillraceException cause) {
        failure.compareAndSet(null, cause);
    }

    boolean hasFailed() {
        return failure.get() != null;
    }

    @Nullable
    MillraceException failure() {
        return failure.get();
    }
}
