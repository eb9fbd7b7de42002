package io.millrace.broker.grpc;

import io.grpc.Attributes;
import io.grpc.ServerCall;
import io.grpc.ServerTransportFilter;
import io.millrace.base.Invariant;

/**
 * Bounds the fetch responses that one connection has not taken yet, and those of all connections together. Responses
 * shrink well before they stop, so that a client that neglects some of its streams can still read the others.
 */
final class ReplyMemory {
    private static final Attributes.Key<ReplyMemory> KEY = Attributes.Key.create("millrace-reply-memory");
    private static final int TIGHT_REPLY_BYTES = 32 << 10;

    private final MemoryBudget connection;
    private final MemoryBudget broker;

    private ReplyMemory(MemoryBudget connection, MemoryBudget broker) {
        this.connection = connection;
        this.broker = broker;
    }

    /** Gives each new connection its share of {@code memoryBytes}. */
    static ServerTransportFilter perConnection(long memoryBytes) {
        MemoryBudget broker = new MemoryBudget(memoryBytes / 2);
        return new ServerTransportFilter() {
            @Override
            public Attributes transportReady(Attributes attributes) {
                MemoryBudget connection = new MemoryBudget(Math.min(64 << 20, memoryBytes / 16));
                return attributes.toBuilder()
                        .set(KEY, new ReplyMemory(connection, broker))
                        .build();
            }
        };
    }

    static ReplyMemory of(ServerCall<?, ?> call) {
        return Invariant.present(call.getAttributes().get(KEY), "reply memory");
    }

    boolean hasRoomOrElse(Runnable retry) {
        return connection.hasRoomOrElse(retry) && broker.hasRoomOrElse(retry);
    }

    int allowance(int wantedBytes) {
        return connection.isTight() || broker.isTight() ? Math.min(wantedBytes, TIGHT_REPLY_BYTES) : wantedBytes;
    }

    void take(long bytes) {
        connection.take(bytes);
        broker.take(bytes);
    }

    void release(long bytes) {
        if (bytes > 0) {
            broker.release(bytes);
            connection.release(bytes);
        }
    }
}
