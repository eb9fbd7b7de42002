package io.millrace.broker.kafka.listener;

import io.millrace.base.Clock;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ByteBufferAccessor;

/**
 * Reads a request's fields up to a limit. Two bytes on the wire can become an object, and Kafka's keyed lists take
 * quadratic time for equal keys, so a frame's size bounds neither memory nor time.
 */
final class CountedFields extends ByteBufferAccessor {
    private static final long PATIENCE_MS = 5_000;
    private static final int FIELDS_PER_LOOK = 1_024;

    private final int limit;
    private final Clock clock;
    private final long deadlineMs;
    private int count;

    CountedFields(ByteBuffer frame, int limit, Clock clock) {
        super(frame);
        this.limit = limit;
        this.clock = clock;
        deadlineMs = clock.steadyMs() + PATIENCE_MS;
    }

    int count() {
        return count;
    }

    boolean isOverLimit() {
        return count > limit;
    }

    @Override
    public byte readByte() {
        next();
        return super.readByte();
    }

    @Override
    public short readShort() {
        next();
        return super.readShort();
    }

    @Override
    public int readInt() {
        next();
        return super.readInt();
    }

    @Override
    public long readLong() {
        next();
        return super.readLong();
    }

    @Override
    public int readUnsignedVarint() {
        next();
        return super.readUnsignedVarint();
    }

    private void next() {
        if (++count > limit) {
            throw new BadRequestException("it has more than " + limit + " fields");
        }
        if (count % FIELDS_PER_LOOK == 0 && clock.steadyMs() > deadlineMs) {
            throw new BadRequestException("it takes too long to decode");
        }
    }
}
