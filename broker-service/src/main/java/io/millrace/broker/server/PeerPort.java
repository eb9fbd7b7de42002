package io.millrace.broker.server;

import io.grpc.BindableService;
import io.grpc.Channel;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetSocketAddress;

/** The cluster's own traffic, on a thread of its own so that heartbeats never wait behind clients. */
final class PeerPort {
    // A snapshot of the metadata is one message.
    private static final int MAX_MESSAGE_BYTES = 256 << 20;

    private final EventLoopGroup thread = new NioEventLoopGroup(1, new DefaultThreadFactory("millrace-peer", true));

    void serve(InetSocketAddress address, BindableService service) throws IOException {
        NettyServerBuilder.forAddress(address)
                .channelType(NioServerSocketChannel.class)
                .bossEventLoopGroup(thread)
                .workerEventLoopGroup(thread)
                .directExecutor()
                .addService(service)
                .build()
                .start();
    }

    Channel connect(InetSocketAddress address) {
        return NettyChannelBuilder.forAddress(address)
                .channelType(NioSocketChannel.class)
                .eventLoopGroup(thread)
                .directExecutor()
                .overrideAuthority("millrace-peer")
                .usePlaintext()
                .disableRetry()
                .maxInboundMessageSize(MAX_MESSAGE_BYTES)
                .build();
    }
}
