package io.millrace.broker.server;

import io.grpc.Attributes;
import io.grpc.netty.GrpcHttp2ConnectionHandler;
import io.grpc.netty.InternalProtocolNegotiationEvent;
import io.grpc.netty.InternalProtocolNegotiator.ProtocolNegotiator;
import io.grpc.netty.ProtocolNegotiationEvent;
import io.millrace.base.Invariant;
import io.millrace.broker.grpc.Connection;
import io.millrace.broker.grpc.GrpcDoor;
import io.millrace.tls.RefusalLog;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameListener;
import io.netty.handler.codec.http2.Http2FrameListenerDecorator;
import io.netty.util.AsciiString;
import java.lang.System.Logger;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Sits between a client's socket and gRPC, for two things that gRPC's public API lacks: to see the bytes that streams
 * have not asked for, and to drop a connection with all that is queued on it.
 */
final class ConnectionWatch extends ChannelInboundHandlerAdapter implements Connection.Link {
    private static final RefusalLog STRANGERS = new RefusalLog();
    private static final Logger LOG = System.getLogger(ConnectionWatch.class.getName());
    private static final int MEASURE_EVERY_BYTES = 64 << 10;
    // Measuring visits every stream, so a connection with many is measured less often.
    private static final int MEASURE_BYTES_PER_STREAM = 64;
    private static final long MEASURE_AGAIN_MS = 100;
    private static final int CROWDED_STREAMS = 8;
    private static final int CROWDED_BYTES = 1 << 20;

    private final Http2Connection http2;
    private final LargeFrames frames;
    private final ChannelHandler negotiation;
    private final Connection connection;
    private volatile @Nullable ChannelHandlerContext context;
    private long unmeasuredBytes;
    private boolean measureScheduled;
    private boolean crowded;

    private ConnectionWatch(GrpcDoor door, GrpcHttp2ConnectionHandler grpc, ChannelHandler negotiation) {
        http2 = grpc.connection();
        frames = LargeFrames.on(grpc);
        this.negotiation = negotiation;
        connection = door.connect(this);
    }

    /** Returns {@code inner}, with a watch in front of each connection. */
    static ProtocolNegotiator negotiator(GrpcDoor door, ProtocolNegotiator inner) {
        return new ProtocolNegotiator() {
            @Override
            public AsciiString scheme() {
                return inner.scheme();
            }

            @Override
            public ChannelHandler newHandler(GrpcHttp2ConnectionHandler grpc) {
                ConnectionWatch watch = new ConnectionWatch(door, grpc, inner.newHandler(grpc));
                grpc.decoder()
                        .frameListener(watch.new FrameCopier(grpc.decoder().frameListener()));
                return watch;
            }

            @Override
            public void close() {
                inner.close();
            }
        };
    }

    @Override
    public void handlerAdded(ChannelHandlerContext added) {
        context = added;
        connection.opened(
                added.channel().remoteAddress() instanceof InetSocketAddress remote ? remote.getHostString() : "");
        added.pipeline().addAfter(added.name(), null, negotiation);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext here, Object event) {
        if (event instanceof ProtocolNegotiationEvent start) {
            Attributes attributes = InternalProtocolNegotiationEvent.getAttributes(start).toBuilder()
                    .set(Connection.KEY, connection)
                    .build();
            here.fireUserEventTriggered(InternalProtocolNegotiationEvent.withAttributes(start, attributes));
        } else {
            here.fireUserEventTriggered(event);
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext here, Object message) {
        if (message instanceof ByteBuf bytes) {
            unmeasuredBytes += bytes.readableBytes();
        }
        here.fireChannelRead(message);
        frames.decoded();
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext here) {
        here.fireChannelReadComplete();
        if (unmeasuredBytes >= MEASURE_EVERY_BYTES + (long) MEASURE_BYTES_PER_STREAM * http2.numActiveStreams()) {
            measure(here);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext here) {
        connection.closed();
        here.fireChannelInactive();
    }

    private void measure(ChannelHandlerContext here) {
        unmeasuredBytes = 0;
        long heldBytes = here.channel().isActive() ? connection.measure(unreadBytes()) : 0;
        crowded = heldBytes > CROWDED_BYTES && http2.numActiveStreams() > CROWDED_STREAMS;
        if (heldBytes > 0 && !measureScheduled) {
            measureScheduled = true;
            Runnable again = () -> {
                measureScheduled = false;
                measure(here);
            };
            var _ = here.executor().schedule(again, MEASURE_AGAIN_MS, TimeUnit.MILLISECONDS);
        }
    }

    private long unreadBytes() {
        long[] total = {frames.unfinishedBytes()};
        try {
            http2.forEachActiveStream(stream -> {
                // gRPC throws away what comes for a call that it has answered, yet never marks it as consumed.
                if (stream.state().localSideOpen()) {
                    total[0] += http2.local().flowController().unconsumedBytes(stream);
                }
                return true;
            });
        } catch (Http2Exception e) {
            throw new IllegalStateException(e);
        }
        return total[0];
    }

    @Override
    public void close(String why) {
        drop(event -> LOG.log(Logger.Level.WARNING, event + ": " + why));
    }

    @Override
    public void turnAway(String why) {
        drop(event -> STRANGERS.warn(event, why));
    }

    private void drop(Consumer<String> log) {
        ChannelHandlerContext here = Invariant.present(context, "channel");
        here.executor().execute(() -> {
            if (here.channel().isActive()) {
                log.accept("Closing the connection from " + here.channel().remoteAddress());
                // Closing from here passes by gRPC's handler, which would wait for the calls to end.
                var _ = here.close();
            }
        });
    }

    /**
     * A frame is a view of the socket's read buffer, and keeps all of it alive, so requests can hold many times what
     * is counted. Where many streams share the buffers, or memory is short, frames get buffers of their own.
     */
    private final class FrameCopier extends Http2FrameListenerDecorator {
        FrameCopier(Http2FrameListener grpc) {
            super(grpc);
        }

        @Override
        public int onDataRead(ChannelHandlerContext here, int stream, ByteBuf data, int padding, boolean last)
                throws Http2Exception {
            if (!crowded && !connection.isBrokerTight()) {
                return super.onDataRead(here, stream, data, padding, last);
            }
            ByteBuf copy = data.copy();
            try {
                return super.onDataRead(here, stream, copy, padding, last);
            } finally {
                copy.release();
            }
        }
    }
}
