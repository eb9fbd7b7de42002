package io.millrace.broker.server;

import grpc.health.v1.HealthOuterClass.HealthCheckResponse.ServingStatus;
import io.micrometer.core.instrument.MeterRegistry;
import io.millrace.api.Text;
import io.millrace.broker.grpc.GrpcDoor;
import io.millrace.broker.replication.LocalState;
import io.millrace.v1.AdminServiceGrpc;
import io.millrace.v1.BrokerAddress;
import io.millrace.v1.BrokerServiceGrpc;
import io.quarkus.grpc.runtime.health.GrpcHealthStorage;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.lang.System.Logger;
import java.util.List;

/** Joins the node to Quarkus: makes the door, says when the server is ready, and stops it in order. */
@Singleton
final class ServerLifecycle {
    private static final Logger LOG = System.getLogger(ServerLifecycle.class.getName());
    private static final List<String> SERVICES = List.of(
            GrpcHealthStorage.DEFAULT_SERVICE_NAME, BrokerServiceGrpc.SERVICE_NAME, AdminServiceGrpc.SERVICE_NAME);

    // Touched only by the replicas' loop.
    private boolean serving;

    @Produces
    @Singleton
    GrpcDoor door(MeterRegistry registry) {
        return new GrpcDoor(
                ServerMain.node().core(),
                new GrpcDoor.Environment(
                        Node.loop("long-polls"),
                        Node.pool("check", Math.clamp(Node.CORES, 2, 4)),
                        Runtime.getRuntime().maxMemory(),
                        new CallMeters(registry)));
    }

    void started(@Observes StartupEvent event, GrpcDoor door, GrpcHealthStorage health, MeterRegistry registry) {
        Node node = ServerMain.node();
        node.replicas().subscribe(new BrokerMeters(registry, node, door)::update);
        node.replicas().subscribe(state -> report(node, state, health));
    }

    /** Runs before Quarkus stops the gRPC server, which would otherwise wait for streams that never end. */
    void stopping(@Observes ShutdownEvent event, GrpcDoor door) {
        ServerMain.node().stop();
        door.stop();
    }

    private void report(Node node, LocalState state, GrpcHealthStorage health) {
        if (state.isServing() && serving) {
            return;
        }
        serving = state.isServing();
        SERVICES.forEach(
                service -> health.setStatus(service, serving ? ServingStatus.SERVING : ServingStatus.NOT_SERVING));
        if (serving) {
            BrokerAddress address = node.broker().getAddress();
            LOG.log(
                    Logger.Level.INFO,
                    "Millrace " + Node.VERSION + " is ready on " + address.getHost() + ":" + address.getPort()
                            + ", with its data in "
                            + Text.escape(node.volume().root().toString()));
        }
    }
}
