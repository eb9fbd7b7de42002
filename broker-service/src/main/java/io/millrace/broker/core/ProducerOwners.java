package io.millrace.broker.core;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.broker.routing.Freshness;
import io.millrace.v1.ErrorReason;
import java.util.concurrent.CompletableFuture;

/**
 * Finds out whether a producer id is a transaction name's. A partition asks only at a transaction's first batch, so the
 * right to one name would otherwise let a caller write into the open transaction of another.
 */
public final class ProducerOwners {
    private static final int MAX_KNOWN = 50_000;

    private final Transactions transactions;
    private final Freshness freshness;
    // An id never passes to another name.
    private final Cache<Long, String> names =
            CacheBuilder.newBuilder().maximumSize(MAX_KNOWN).build();

    ProducerOwners(Transactions transactions, Freshness freshness) {
        this.transactions = transactions;
        this.freshness = freshness;
    }

    public boolean isKnown(String name, long producerId) {
        return name.equals(names.getIfPresent(producerId));
    }

    /** Fails with {@code PRODUCER_NOT_FOUND} unless the id is the name's, or with why its coordinator cannot say. */
    public CompletableFuture<Void> verify(String name, long producerId) {
        if (isKnown(name, producerId)) {
            return CompletableFuture.completedFuture(null);
        }
        // The first answer may be that of a deposed coordinator.
        return ask(name, producerId)
                .exceptionallyCompose(_ -> freshness.catchUp().thenCompose(_ -> ask(name, producerId)));
    }

    private CompletableFuture<Void> ask(String name, long producerId) {
        return CompletableFuture.completedFuture(name)
                .thenCompose(transactions::describe)
                .thenAccept(now -> {
                    if (now.getTransaction().getProducerId() != producerId) {
                        throw new MillraceException(
                                        ErrorReason.ERROR_REASON_PRODUCER_NOT_FOUND,
                                        "the producer id " + producerId + " is not that of " + Text.quote(name))
                                .with("name", name);
                    }
                    names.put(producerId, name);
                });
    }
}
