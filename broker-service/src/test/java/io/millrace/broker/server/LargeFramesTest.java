package io.millrace.broker.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LargeFramesTest {
    private final UnpooledByteBufAllocator allocator = new UnpooledByteBufAllocator(false);
    private final LargeFrames frames = new LargeFrames();

    @ParameterizedTest(name = "reads of {0} and {1} bytes, in buffers of {2}")
    @CsvSource({"1, 8192, 8192", "100, 100, 524288", "9000, 9000, 524288", "65536, 65536, 65536", "1, 131072, 524288"})
    void anUnfinishedFrameIsCountedAndHoldsFewTimesItsSize(int even, int odd, int capacity) {
        byte[] frame = new byte[500_000];
        new Random(1).nextBytes(frame);
        ByteBuf joined = Unpooled.EMPTY_BUFFER;

        for (int at = 0, reads = 0; at < frame.length; reads++) {
            int size = Math.min(reads % 2 == 0 ? even : odd, frame.length - at);
            // Thousands of large buffers would be slow to zero.
            ByteBuf read = allocator.heapBuffer(size > 100 || reads < 50 ? capacity : size);
            joined = frames.cumulate(allocator, joined, read.writeBytes(frame, at, size));
            at += size;
            frames.decoded();
            assertThat(frames.unfinishedBytes()).isEqualTo(at);
        }

        assertThat(ByteBufUtil.getBytes(joined)).isEqualTo(frame);
        assertThat(allocator.metric().usedHeapMemory()).isLessThanOrEqualTo(6L * frame.length);
        joined.release();
        assertThat(allocator.metric().usedHeapMemory()).isZero();
    }
}
