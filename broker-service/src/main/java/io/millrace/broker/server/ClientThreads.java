package io.millrace.broker.server;

import io.millrace.base.Invariant;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.EventExecutor;
import io.quarkus.grpc.api.ServerBuilderCustomizer;
import io.quarkus.grpc.runtime.config.GrpcServerConfiguration;
import io.quarkus.runtime.StartupEvent;
import io.vertx.core.Vertx;
import io.vertx.core.impl.ContextInternal;
import io.vertx.grpc.VertxServerBuilder;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import org.jspecify.annotations.Nullable;

/**
 * Gives the clients' port its further network threads. Quarkus's own setting, {@code instances}, has each of them
 * register the port, and the start hangs for a minute whenever two succeed in looking it up.
 */
@Singleton
final class ClientThreads implements ServerBuilderCustomizer<VertxServerBuilder> {
    private record First(VertxServerBuilder builder, ContextInternal context) {}

    private volatile @Nullable First first;

    @Override
    public void customize(GrpcServerConfiguration config, VertxServerBuilder builder) {
        first = new First(builder, (ContextInternal) Invariant.present(Vertx.currentContext(), "context"));
    }

    /** The port is open by now, if there is one. A server that starts on the same address only adds its thread to it. */
    void started(@Observes StartupEvent event) {
        First open = first;
        if (open == null) {
            return;
        }
        ContextInternal context = open.context();
        int threads = 1;
        for (EventExecutor loop : context.owner().getEventLoopGroup()) {
            if (!loop.equals(context.nettyEventLoop()) && threads++ < Node.CLIENT_THREADS) {
                context.owner()
                        .createEventLoopContext((EventLoop) loop, context.workerPool(), context.classLoader())
                        .runOnContext(_ -> open.builder().build().start(_ -> {}));
            }
        }
    }
}
