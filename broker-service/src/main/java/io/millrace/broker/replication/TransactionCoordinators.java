package io.millrace.broker.replication;

import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.TransactionCall;
import java.util.concurrent.CompletableFuture;

/** How a partition's leader reaches the coordinator of a transaction. */
public interface TransactionCoordinators {
    /** Completes on any thread, after retries of its own. A refusal is a {@code MillraceException}. */
    CompletableFuture<TransactionAnswer> ask(TransactionCall.Builder call);
}
