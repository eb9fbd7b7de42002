package io.millrace.bench.load;

import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioSocketChannel;
import io.grpc.netty.shaded.io.netty.util.concurrent.DefaultThreadFactory;

/** Connections for generated stubs, for loads that open many. */
public final class Channels {
    // gRPC's own group takes an even number of turns for each channel, so two threads would leave all to one of them.
    private static final EventLoopGroup NETWORK =
            new NioEventLoopGroup(Runtime.getRuntime().availableProcessors(), new DefaultThreadFactory("stubs", true));

    private Channels() {}

    /** Returns a channel with a socket of its own, whose callbacks run on the network threads that all share. */
    public static ManagedChannel open(String address) {
        return NettyChannelBuilder.forTarget(address, InsecureChannelCredentials.create())
                .eventLoopGroup(NETWORK.next())
                .channelType(NioSocketChannel.class)
                .proxyDetector(_ -> null)
                .directExecutor()
                .disableRetry()
                .build();
    }
}
