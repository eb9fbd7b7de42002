package io.millrace.tests;

import io.millrace.client.ConsumerOptions;
import io.millrace.client.GroupConsumer;
import io.millrace.client.MillraceClient;
import io.millrace.client.PartitionListener;
import io.millrace.v1.AssignedPartition;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** A Java group consumer that runs on a thread of its own, and notes each record as TOPIC/PARTITION@OFFSET. */
final class RunningMember implements PartitionListener, AutoCloseable {
    private final List<String> events = new CopyOnWriteArrayList<>();
    private final Set<Integer> owned = ConcurrentHashMap.newKeySet();
    private final GroupConsumer consumer;
    private final CompletableFuture<Void> running;

    RunningMember(MillraceClient client, String group, ConsumerOptions.Builder options, Collection<String> handled) {
        consumer = client.consumer(group, options.listener(this).build());
        running = CompletableFuture.runAsync(
                () -> consumer.run(record -> {
                    // Slow enough to be in the middle of a batch when a partition moves.
                    LockSupport.parkNanos(100_000);
                    handled.add(record.toString());
                }),
                work -> Thread.ofPlatform().daemon().start(work));
    }

    List<String> events() {
        return events;
    }

    int partitions() {
        return owned.size();
    }

    @Override
    public void onAssigned(List<AssignedPartition> partitions) {
        note("+", partitions, owned::add);
    }

    @Override
    public void onRevoked(List<AssignedPartition> partitions) {
        note("-", partitions, owned::remove);
    }

    @Override
    public void onLost(List<AssignedPartition> partitions) {
        note("lost ", partitions, owned::remove);
    }

    /** Throws what ended the consumer, if anything did. */
    @Override
    public void close() {
        consumer.close();
        running.join();
    }

    private void note(String change, List<AssignedPartition> partitions, Consumer<Integer> update) {
        for (AssignedPartition each : partitions) {
            events.add(change + each.getPartition());
            update.accept(each.getPartition());
        }
    }
}
