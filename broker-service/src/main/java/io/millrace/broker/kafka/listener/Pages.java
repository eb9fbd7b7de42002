package io.millrace.broker.kafka.listener;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.ArrayDeque;
import java.util.Deque;

/** Keeps some buffers between replies. Netty's pool alone frees and zeroes its memory anew for each large one. */
final class Pages {
    static final int BYTES = 256 << 10;

    private static final int MAX_SPARE = 64;

    private final Deque<ByteBuf> spare = new ArrayDeque<>();

    synchronized ByteBuf take(ByteBufAllocator allocator) {
        return spare.isEmpty() ? allocator.directBuffer(BYTES, BYTES) : spare.pop();
    }

    /** Takes any buffer, and frees those that are no pages or not needed. */
    synchronized void giveBack(ByteBuf buffer) {
        if (buffer.capacity() == BYTES && spare.size() < MAX_SPARE) {
            spare.push(buffer.clear());
        } else {
            buffer.release();
        }
    }
}
