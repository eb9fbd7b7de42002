package io.millrace.broker.server;

import io.grpc.ServerServiceDefinition;
import io.millrace.base.BadFileException;
import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.base.SystemDisk;
import io.millrace.base.ThreadLoop;
import io.millrace.base.WorkerPool;
import io.millrace.broker.grpc.GroupResourceEndpoint;
import io.millrace.broker.grpc.peer.PeerStreams;
import io.millrace.broker.grpc.peer.UsageEndpoint;
import io.millrace.broker.identity.Identities;
import io.millrace.broker.volume.Volume;
import io.millrace.controller.Controller;
import io.millrace.controller.grpc.ControllerEndpoint;
import io.millrace.controller.grpc.SocketProbe;
import io.millrace.controller.store.FileMetadataStore;
import java.io.IOException;
import java.net.InetAddress;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One process of a cluster: a broker, the controller, or both. */
final class Node {
    static final String VERSION =
            Objects.requireNonNullElse(Controller.class.getPackage().getImplementationVersion(), "unknown");
    // A pod without a CPU limit sees all the cores of its node, and each thread keeps buffers of its own.
    static final int CORES = Math.min(Runtime.getRuntime().availableProcessors(), 16);
    // For each port that clients use. With one thread on two cores, many small writers leave a fifth of the time idle.
    static final int CLIENT_THREADS = Math.clamp(CORES / 2, Math.min(CORES, 2), CORES);

    private final ServerOptions options;
    private final Place place;
    private final ServerTls tls;
    private final @Nullable Identities identities;
    private final @Nullable Controller controller;
    private final @Nullable BrokerNode broker;

    /**
     * Where the process runs.
     *
     * @param host what its ports bind to
     * @param advertisedHost what others connect to
     */
    record Place(InetAddress host, String advertisedHost, Volume volume) {}

    /** Starts the node on a locked volume. */
    Node(ServerOptions options, InetAddress host, Volume volume) throws IOException {
        this.options = options;
        place = new Place(host, advertisedHost(options, host), volume);
        identities = options.runsBroker() && options.asksForIdentities() ? readIdentities(options) : null;
        tls = new ServerTls(options, host);
        PeerPort peers = new PeerPort(host, tls);
        List<ServerServiceDefinition> services = new ArrayList<>();
        controller = options.runsController() ? startController(services) : null;
        broker = options.runsBroker() ? new BrokerNode(options, place, peers) : null;
        if (broker != null) {
            services.addAll(
                    PeerStreams.services(broker.replicas(), broker.core().peers()));
            services.add(new UsageEndpoint(broker.replicas(), options.brokerId()).bindService());
            services.add(new GroupResourceEndpoint(broker.core().groups()).bindService());
        }
        peers.serve(options.peerPort, services);
        if (broker != null) {
            broker.start();
        }
    }

    private static Identities readIdentities(ServerOptions options) throws IOException {
        try {
            return new Identities(options.identity.sources(), loop("oidc-keys"), Clock.SYSTEM);
        } catch (BadFileException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    private Controller startController(List<ServerServiceDefinition> services) throws IOException {
        Loop loop = loop("controller");
        Controller started = Controller.takeOver(
                new Controller.Environment(
                        loop,
                        pool("controller-store", 1),
                        Clock.SYSTEM,
                        new SecureRandom(),
                        Fatal::refuse,
                        new SocketProbe(),
                        new Controller.Settings(options.rebuildAfterMs)),
                new FileMetadataStore(new SystemDisk(), place.volume().root().resolve("controller")));
        services.add(new ControllerEndpoint(loop, started).bindService());
        return started;
    }

    private static String advertisedHost(ServerOptions options, InetAddress host) {
        if (options.advertisedHost != null) {
            return options.advertisedHost;
        }
        try {
            return host.isAnyLocalAddress() ? InetAddress.getLocalHost().getHostName() : options.host;
        } catch (IOException _) {
            return "localhost";
        }
    }

    static Loop loop(String name) {
        return new ThreadLoop("millrace-" + name, Fatal::crash);
    }

    static WorkerPool pool(String name, int threads) {
        return new WorkerPool("millrace-" + name, threads, Fatal::crash);
    }

    ServerOptions options() {
        return options;
    }

    Place place() {
        return place;
    }

    ServerTls tls() {
        return tls;
    }

    Optional<Controller> controller() {
        return Optional.ofNullable(controller);
    }

    Optional<BrokerNode> broker() {
        return Optional.ofNullable(broker);
    }

    /** Empty if callers are not asked who they are. */
    Optional<Identities> authenticator() {
        return Optional.ofNullable(identities);
    }
}
