package io.millrace.broker.kafka.protocol;

import java.nio.ByteBuffer;

/** Memory for the records of one reply, outside the heap. It is freed once the reply has been sent or dropped. */
public interface ReplySpace {
    /** Returns true if the door has room. Otherwise returns false, and runs {@code waiter} when its turn has come. */
    boolean hasRoomOrElse(Runnable waiter);

    /** Starts a run of bytes. Neither it nor this may be used once the request has been answered. */
    Run newRun(int expectedBytes);

    /** Bytes that go to the socket with no further copy. */
    interface Run {
        void append(ByteBuffer bytes);

        ByteBuffer bytes();
    }
}
