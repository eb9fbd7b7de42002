package io.millrace.broker.server;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.CompositeByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameListenerDecorator;
import io.netty.handler.codec.http2.Http2Settings;
import org.jspecify.annotations.Nullable;

/**
 * Lets the other end of a connection send a batch in one HTTP/2 frame, where gRPC would have it cut into dozens, and
 * joins the reads that make up a frame without copying them.
 */
final class LargeFrames implements ByteToMessageDecoder.Cumulator {
    private static final int FRAME_BYTES = 512 << 10;
    private static final int LEAST_JOINED_BYTES = 8 << 10;

    private @Nullable ByteBuf latest;
    private int unfinishedBytes;

    /** Sets up a connection that has not started yet. */
    static LargeFrames on(Http2ConnectionHandler http2) {
        LargeFrames frames = new LargeFrames();
        http2.setCumulator(frames);
        http2.decoder()
                .frameListener(new Http2FrameListenerDecorator(http2.decoder().frameListener()) {
                    private boolean announced;

                    @Override
                    public void onSettingsRead(ChannelHandlerContext here, Http2Settings theirs) throws Http2Exception {
                        super.onSettingsRead(here, theirs);
                        if (!announced) {
                            announced = true;
                            var _ = http2.encoder()
                                    .writeSettings(
                                            here, new Http2Settings().maxFrameSize(FRAME_BYTES), here.newPromise());
                        }
                    }
                });
        return frames;
    }

    @Override
    public ByteBuf cumulate(ByteBufAllocator allocator, ByteBuf before, ByteBuf read) {
        // A joined buffer stays alive whole, so a sender of small pieces must not get each of them kept.
        boolean isWorthKeeping = read.readableBytes() >= Math.max(LEAST_JOINED_BYTES, read.capacity() / 4);
        // Copying a small piece adds room for more. Joining would cut that room off, but keep it allocated.
        boolean hasRoom = before instanceof CompositeByteBuf && before.writableBytes() >= read.readableBytes();
        latest = (isWorthKeeping && !hasRoom
                        ? ByteToMessageDecoder.COMPOSITE_CUMULATOR
                        : ByteToMessageDecoder.MERGE_CUMULATOR)
                .cumulate(allocator, before, read);
        return latest;
    }

    /** Call it after each read, before its buffer is reused. */
    void decoded() {
        if (latest != null) {
            unfinishedBytes = latest.readableBytes();
            latest = null;
        }
    }

    /** Returns how much has come of a frame that is not whole yet. */
    int unfinishedBytes() {
        return unfinishedBytes;
    }
}
