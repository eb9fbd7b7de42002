package io.millrace.broker.replication;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * Gathers the items that a loop produces in one go into one message, without a timer. Safe for any thread; messages
 * leave one at a time and in order, under this object's lock.
 */
final class Outbox<T> {
    private static final int MESSAGE_BYTES = 1 << 20;
    private static final int ITEM_OVERHEAD_BYTES = 128;

    private final Consumer<List<T>> send;
    // Each loop sends what it adds, so that one which is held up keeps no other's items waiting.
    private final Set<Executor> flushing = new HashSet<>();
    private List<T> items = new ArrayList<>();
    private int bytes;

    Outbox(Consumer<List<T>> send) {
        this.send = send;
    }

    /** Adds an item, which leaves once {@code loop} has run the tasks that are waiting now. */
    synchronized void add(T item, int payloadBytes, Executor loop) {
        if (bytes + payloadBytes > MESSAGE_BYTES) {
            flush();
        }
        items.add(item);
        bytes += payloadBytes + ITEM_OVERHEAD_BYTES;
        if (flushing.add(loop instanceof WakingLoop replica ? replica.shard().loop() : loop)) {
            loop.execute(this::flush);
        }
    }

    synchronized void flush() {
        if (!items.isEmpty()) {
            List<T> leaving = items;
            items = new ArrayList<>();
            bytes = 0;
            flushing.clear();
            send.accept(leaving);
        }
    }
}
