package io.millrace.broker.server;

import io.grpc.BindableService;
import io.grpc.ServerServiceDefinition;
import io.millrace.broker.grpc.GrpcDoor;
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
                    .addTransportFilter(door.connectionFilter())
                    .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION);
        }
    }
}
