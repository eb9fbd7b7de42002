package io.millrace.broker.server;

import io.grpc.InternalServer;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.quarkus.grpc.api.ServerBuilderCustomizer;
import io.quarkus.grpc.runtime.config.GrpcServerConfiguration;
import io.vertx.grpc.VertxServerBuilder;
import jakarta.inject.Singleton;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Opens and closes the clients' port in good order. */
@Singleton
final class ClientPort implements ServerBuilderCustomizer<VertxServerBuilder> {
    private static final long WELCOME_MS = 500;
    private static final long GOODBYE_MS = 1_000;

    // Quarkus does not give the server out, but every call knows it.
    private volatile @Nullable Server server;

    @Override
    public void customize(GrpcServerConfiguration config, VertxServerBuilder builder) {
        Node node = ServerMain.node();
        // Whoever waits for the port should not be refused. Only a broker that needs no other process will serve soon.
        if (node.options().runsController()) {
            node.broker().ifPresent(broker -> broker.awaitServing(WELCOME_MS));
        }
        builder.nettyBuilder().intercept(new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
                if (server == null) {
                    server = InternalServer.SERVER_CONTEXT_KEY.get();
                }
                return next.startCall(call, headers);
            }
        });
    }

    /**
     * Tells clients to go elsewhere, and gives the last answers a moment to leave. Quarkus takes the server's threads
     * away before its connections, which would turn a late call's UNAVAILABLE into INTERNAL.
     */
    void close() {
        Server open = server;
        try {
            if (open != null) {
                open.shutdown().awaitTermination(GOODBYE_MS, TimeUnit.MILLISECONDS);
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }
}
