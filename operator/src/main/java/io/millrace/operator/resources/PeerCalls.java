package io.millrace.operator.resources;

import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.millrace.api.PeerHosts;
import io.millrace.internal.v1.BrokerRecord;
import java.net.InetSocketAddress;
import java.util.function.Function;

/** Calls a broker's peer port. Calls are few and pods move, so each gets a connection of its own. */
public final class PeerCalls {
    private static final int MAX_RESPONSE_BYTES = 16 << 20;

    private PeerCalls() {}

    public static <T> T ask(BrokerRecord broker, Function<Channel, T> call) {
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        new InetSocketAddress(PeerHosts.of(broker), broker.getPeerPort()))
                .overrideAuthority("millrace-peer")
                .usePlaintext()
                .maxInboundMessageSize(MAX_RESPONSE_BYTES)
                .build();
        try {
            return call.apply(channel);
        } finally {
            channel.shutdownNow();
        }
    }
}
