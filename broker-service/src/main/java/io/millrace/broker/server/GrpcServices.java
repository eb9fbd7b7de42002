package io.millrace.broker.server;

import io.grpc.BindableService;
import io.grpc.ServerServiceDefinition;
import io.millrace.broker.grpc.GrpcDoor;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.WriteBufferWaterMark;
import io.quarkus.grpc.GrpcService;
import io.quarkus.grpc.api.ServerBuilderCustomizer;
import io.quarkus.grpc.runtime.config.GrpcServerConfiguration;
import io.vertx.grpc.VertxServerBuilder;
import jakarta.inject.Singleton;

/** Shows the door to Quarkus's gRPC server. */
final class GrpcServices {
    private static final int MAX_CALLS_PER_CONNECTION = 10_000;

    private GrpcServices() {}

    @GrpcService
    static class Broker implements BindableService {
        private final GrpcDoor door;

        Broker(GrpcDoor door) {
            this.door = door;
        }

        @Override
        public ServerServiceDefinition bindService() {
            return door.brokerService();
        }
    }

    @GrpcService
    static class Admin implements BindableService {
        private final GrpcDoor door;

        Admin(GrpcDoor door) {
            this.door = door;
        }

        @Override
        public ServerServiceDefinition bindService() {
            return door.adminService();
        }
    }

    @Singleton
    static class Transport implements ServerBuilderCustomizer<VertxServerBuilder> {
        private final GrpcDoor door;

        Transport(GrpcDoor door) {
            this.door = door;
        }

        @Override
        public void customize(GrpcServerConfiguration config, VertxServerBuilder builder) {
            builder.nettyBuilder()
                    // Netty's default of 64 KiB would send a response in sixteen system calls.
                    .withChildOption(ChannelOption.WRITE_BUFFER_WATER_MARK, new WriteBufferWaterMark(1 << 19, 1 << 20))
                    .withChildOption(
                            ChannelOption.RCVBUF_ALLOCATOR, new AdaptiveRecvByteBufAllocator(64, 2_048, 1 << 19))
                    .protocolNegotiator(ConnectionWatch.negotiator(door))
                    .addStreamTracerFactory(door.requestTracers())
                    .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION);
        }
    }
}
