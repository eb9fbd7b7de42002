package io.millrace.client;

import io.millrace.api.MillraceException;
import io.millrace.api.TransactionAction;
import java.util.List;
import java.util.function.Consumer;

/** Ends one transaction after another, and rides out the failures that pass. */
final class TransactionLoop {
    private static final long NEVER = Long.MAX_VALUE;

    /** After this long without records, the next failure is a new one. */
    private static final long IDLE_NANOS = 5 * Nanos.SECOND;

    private final TransactionalProducer producer;
    private final long patienceNanos;
    private final Backoff backoff = new Backoff();
    private long failingSince = NEVER;
    private long busyAt;

    TransactionLoop(TransactionalProducer producer, long patienceNanos) {
        this.producer = producer;
        this.patienceNanos = patienceNanos;
    }

    /** Makes one poll's records a transaction, and returns whether to go on. */
    boolean take(GroupConsumer consumer, List<ConsumerRecord> records, Consumer<? super ConsumerRecord> handler) {
        if (producer.isClosed()) {
            consumer.rewind();
            return false;
        }
        if (!records.isEmpty()) {
            transact(() -> {
                producer.addConsumed(consumer, records);
                records.forEach(handler);
            });
            busyAt = Nanos.now();
        } else if (Nanos.now() - busyAt >= Math.min(IDLE_NANOS, patienceNanos)) {
            failingSince = NEVER;
        }
        return true;
    }

    /** Commits the work, or aborts it. It throws unless doing the work again may help. */
    private void transact(Runnable work) {
        try {
            work.run();
            commit();
            failingSince = NEVER;
            backoff.succeeded();
        } catch (TransactionException e) {
            if (!producer.isClosed()) {
                recover(e);
            }
        } catch (UnknownOutcomeException e) {
            throw e;
        } catch (RuntimeException | Error e) {
            try {
                producer.abortCurrent();
            } catch (MillraceException alsoFailed) {
                e.addSuppressed(alsoFailed);
            }
            throw e;
        }
    }

    private void commit() {
        while (true) {
            try {
                producer.commitCurrent();
                return;
            } catch (UnknownOutcomeException e) {
                if (!e.isResolvable() || !pause()) {
                    throw e;
                }
            }
        }
    }

    private void recover(TransactionException failure) {
        if (failure.action() == TransactionAction.GIVE_UP) {
            throw failure;
        }
        abort();
        if (!passes(failure) || !pause()) {
            throw failure;
        }
    }

    private void abort() {
        while (!producer.isClosed()) {
            try {
                producer.abortCurrent();
                return;
            } catch (TransactionException e) {
                if (e.action() != TransactionAction.RETRY || !pause()) {
                    throw e;
                }
            }
        }
    }

    /** Returns false once it is time to stop trying. */
    private boolean pause() {
        long now = Nanos.now();
        failingSince = Math.min(failingSince, now);
        if (now - failingSince >= patienceNanos || Thread.currentThread().isInterrupted()) {
            return false;
        }
        backoff.failed(now);
        backoff.sleep();
        return true;
    }

    private static boolean passes(MillraceException failure) {
        return switch (failure.reason()) {
            case ERROR_REASON_TRANSACTION_CLOSED,
                    ERROR_REASON_TRANSACTION_ABORTED,
                    ERROR_REASON_MEMBER_FENCED,
                    ERROR_REASON_PRODUCER_FENCED,
                    ERROR_REASON_OUT_OF_ORDER_SEQUENCE -> true;
            default -> Failures.isTransient(failure);
        };
    }
}
