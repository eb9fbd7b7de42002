package io.millrace.broker.transaction;

import io.millrace.base.Loop;
import io.millrace.broker.coordination.StateLog;
import io.millrace.internal.v1.EnlistedPartition;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.Phase;
import io.millrace.internal.v1.TransactionRecord;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Takes one coordinator's committed decisions to their partitions and groups, until each has them. That they all have is
 * only stored with the name's next change, or a moment later: a successor that lacks it just sends them again.
 */
final class Markers {
    private static final long PATIENCE_MS = 5_000;
    private static final long RETRY_MS = 200;

    private final SharedByNames shared;
    private final Map<String, Delivery> deliveries = new LinkedHashMap<>();
    private boolean closed;

    private static final class Delivery {
        final Marker marker;
        final List<CompletableFuture<Boolean>> waiters = new ArrayList<>();
        final SortedSet<String> deletedTopics = new TreeSet<>();
        int missing;

        Delivery(Marker marker, int missing) {
            this.marker = marker;
            this.missing = missing;
        }
    }

    Markers(SharedByNames shared) {
        this.shared = shared;
    }

    /** Hears of a name's committed record. */
    void follow(String name, @Nullable TransactionRecord record) {
        Marker wanted = record != null && record.getPhase() == Phase.PHASE_MARKING ? History.last(record) : null;
        Delivery known = deliveries.get(name);
        if (known != null && known.marker.equals(wanted)) {
            return;
        }
        deliveries.remove(name);
        if (record == null || wanted == null) {
            return;
        }
        Delivery delivery = new Delivery(wanted, record.getPartitionsCount() + record.getGroupsCount());
        deliveries.put(name, delivery);
        (wanted.getCommit() ? shared.commits : shared.aborts).increment();
        for (EnlistedPartition partition : record.getPartitionsList()) {
            send(delivery, () -> shared.participation.mark(partition, wanted), isDelivered -> {
                if (!isDelivered) {
                    delivery.deletedTopics.add(partition.getTopicId());
                }
            });
        }
        for (String group : record.getGroupsList()) {
            send(delivery, () -> shared.participation.mark(group, wanted), _ -> {});
        }
    }

    /** Returns a name's record, as finished if its markers are written. */
    TransactionRecord view(String name, TransactionRecord record) {
        Delivery delivery = deliveries.get(name);
        return record.getPhase() == Phase.PHASE_MARKING
                        && delivery != null
                        && delivery.missing == 0
                        && delivery.marker.equals(History.last(record))
                ? History.owing(record, delivery.deletedTopics)
                        .clearPhase()
                        .clearStartedAtMs()
                        .clearPartitions()
                        .clearGroups()
                        .build()
                : record;
    }

    /** Completes on the loop once the name has no committed decision to deliver, or fails after some seconds. */
    CompletableFuture<Boolean> written(String name) {
        Delivery delivery = deliveries.get(name);
        if (delivery == null || delivery.missing == 0) {
            return CompletableFuture.completedFuture(true);
        }
        CompletableFuture<Boolean> written = new CompletableFuture<>();
        delivery.waiters.add(written);
        Loop.Timer timer = shared.loop.schedule(PATIENCE_MS, () -> {
            written.completeExceptionally(StateLog.unavailable(delivery.missing
                    + " of the last transaction's partitions and groups have yet to hear its outcome"));
            delivery.waiters.removeIf(CompletableFuture::isDone);
        });
        return written.whenComplete((_, _) -> timer.cancel());
    }

    void close() {
        closed = true;
        for (Delivery delivery : deliveries.values()) {
            List.copyOf(delivery.waiters)
                    .forEach(waiter ->
                            waiter.completeExceptionally(StateLog.unavailable("the coordinator is changing")));
        }
    }

    private <T> void send(Delivery delivery, Supplier<CompletableFuture<T>> attempt, Consumer<T> done) {
        if (closed) {
            return;
        }
        var _ = attempt.get()
                .whenCompleteAsync(
                        (result, failure) -> {
                            if (failure != null) {
                                shared.loop.schedule(RETRY_MS, () -> send(delivery, attempt, done));
                                return;
                            }
                            done.accept(result);
                            if (--delivery.missing == 0) {
                                List.copyOf(delivery.waiters).forEach(waiter -> waiter.complete(true));
                                delivery.waiters.clear();
                            }
                        },
                        shared.loop);
    }
}
