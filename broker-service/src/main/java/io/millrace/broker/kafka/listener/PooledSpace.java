package io.millrace.broker.kafka.listener;

import io.millrace.base.MemoryBudget;
import io.millrace.broker.kafka.protocol.ReplySpace;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The memory of one reply, from Netty's pool. The handler uses it until it answers, and the connection after that. */
final class PooledSpace implements ReplySpace {
    private final ByteBufAllocator allocator;
    private final MemoryBudget budget;
    private final List<ByteBuf> buffers = new ArrayList<>(0);
    private long countedBytes;
    private @Nullable Runnable waiting;

    PooledSpace(ByteBufAllocator allocator, MemoryBudget budget) {
        this.allocator = allocator;
        this.budget = budget;
    }

    @Override
    public boolean hasRoomOrElse(Runnable waiter) {
        waiting = waiter;
        return budget.hasRoomOrElse(waiter);
    }

    @Override
    public Run newRun(int expectedBytes) {
        ByteBuf buffer = allocator.directBuffer(expectedBytes);
        buffers.add(buffer);
        count(buffer.capacity());
        return new Run() {
            @Override
            public void append(ByteBuffer bytes) {
                int before = buffer.capacity();
                buffer.writeBytes(bytes.duplicate());
                count(buffer.capacity() - before);
            }

            @Override
            public ByteBuffer bytes() {
                return buffer.nioBuffer();
            }
        };
    }

    /** Counts what a reply of this size takes besides its records. */
    void countReply(long bytes) {
        count(bytes - buffers.stream().mapToLong(ByteBuf::readableBytes).sum());
    }

    void release() {
        if (waiting != null) {
            budget.stopWaiting(waiting);
        }
        buffers.forEach(ByteBuf::release);
        budget.release(countedBytes);
    }

    private void count(long bytes) {
        countedBytes += bytes;
        budget.take(bytes);
    }
}
