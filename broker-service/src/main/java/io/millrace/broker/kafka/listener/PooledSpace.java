package io.millrace.broker.kafka.listener;

import io.millrace.base.MemoryBudget;
import io.millrace.broker.kafka.protocol.ReplySpace;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The memory of one reply. The handler uses it until it answers, and the connection after that. */
final class PooledSpace implements ReplySpace {
    private static final int MIN_BYTES_FOR_A_PAGE = Pages.BYTES / 8;

    private final ByteBufAllocator allocator;
    private final Pages pages;
    private final MemoryBudget budget;
    private final List<ByteBuf> buffers = new ArrayList<>(0);
    private final CompletableFuture<Void> released = new CompletableFuture<>();
    private long countedBytes;
    private @Nullable Runnable waiting;

    PooledSpace(ByteBufAllocator allocator, Pages pages, MemoryBudget budget) {
        this.allocator = allocator;
        this.pages = pages;
        this.budget = budget;
    }

    @Override
    public boolean hasRoomOrElse(Runnable waiter) {
        waiting = waiter;
        return budget.hasRoomOrElse(waiter);
    }

    @Override
    public List<ByteBuffer> keep(ByteBuffer bytes) {
        List<ByteBuffer> pieces = new ArrayList<>();
        for (int at = bytes.position(); at < bytes.limit(); ) {
            int rest = bytes.limit() - at;
            if (buffers.isEmpty() || !buffers.getLast().isWritable()) {
                buffers.add(rest < MIN_BYTES_FOR_A_PAGE ? allocator.directBuffer(rest, rest) : pages.take(allocator));
                count(buffers.getLast().capacity());
            }
            ByteBuf buffer = buffers.getLast();
            int length = Math.min(rest, buffer.writableBytes());
            int start = buffer.writerIndex();
            pieces.add(buffer.writeBytes(bytes.slice(at, length)).nioBuffer(start, length));
            at += length;
        }
        return pieces;
    }

    @Override
    public boolean isPlentiful() {
        return !budget.isHalfFull();
    }

    @Override
    public ReplySpace another() {
        return new PooledSpace(allocator, pages, budget);
    }

    @Override
    public void adopt(ReplySpace other) {
        PooledSpace adopted = (PooledSpace) other;
        buffers.addAll(adopted.buffers);
        countedBytes += adopted.countedBytes;
    }

    /** Counts what a reply of this size takes besides its records. */
    void countReply(long bytes) {
        count(bytes - buffers.stream().mapToLong(ByteBuf::readableBytes).sum());
    }

    @Override
    public void release() {
        if (waiting != null) {
            budget.stopWaiting(waiting);
        }
        buffers.forEach(pages::giveBack);
        budget.release(countedBytes);
        released.complete(null);
    }

    @Override
    public CompletableFuture<?> released() {
        return released;
    }

    private void count(long bytes) {
        countedBytes += bytes;
        budget.take(bytes);
    }
}
