package io.millrace.broker.server;

import io.millrace.base.Clock;
import io.millrace.base.Disk;
import io.millrace.base.Loop;
import io.millrace.base.SystemDisk;
import io.millrace.base.ThreadLoop;
import io.millrace.base.Uuids;
import io.millrace.base.WorkerPool;
import io.millrace.broker.cluster.ControllerTransport;
import io.millrace.broker.cluster.Membership;
import io.millrace.broker.grpc.GrpcControllerTransport;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.log.OpenFiles;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.replication.Storage;
import io.millrace.broker.routing.Administration;
import io.millrace.broker.routing.Core;
import io.millrace.broker.routing.Descriptions;
import io.millrace.broker.routing.Reads;
import io.millrace.broker.routing.Writes;
import io.millrace.broker.volume.Volume;
import io.millrace.controller.Controller;
import io.millrace.controller.grpc.ControllerEndpoint;
import io.millrace.controller.grpc.SocketProbe;
import io.millrace.controller.store.FileMetadataStore;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.v1.BrokerAddress;
import java.io.IOException;
import java.lang.System.Logger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** A broker and its embedded controller, on real threads, sockets and files. */
final class Node {
    static final String VERSION =
            Objects.requireNonNullElse(Controller.class.getPackage().getImplementationVersion(), "unknown");
    static final int CORES = Runtime.getRuntime().availableProcessors();

    private static final Logger LOG = System.getLogger(Node.class.getName());
    private static final int MAX_IDLE_FILES = 2_048;
    private static final long STOP_TIMEOUT_SECONDS = 60;

    private final Volume volume;
    private final BrokerRecord broker;
    private final DiskSpace space;
    private final Replicas replicas;
    private final Core core;

    /** Starts the node on a locked volume. It serves once it has registered and recovered its logs. */
    Node(ServerOptions options, InetAddress host, Volume volume) throws IOException {
        this.volume = volume;
        Disk disk = new SystemDisk();
        RandomGenerator random = new SecureRandom();
        broker = BrokerRecord.newBuilder()
                .setAddress(BrokerAddress.newBuilder()
                        .setId(options.id)
                        .setHost(host.isAnyLocalAddress() ? machineName() : options.host)
                        .setPort(options.grpcPort))
                .setPeerPort(options.peerPort)
                .setRack(options.rack)
                .setVolumeId(volume.identity().volumeId())
                .setIncarnation(Uuids.random(random))
                .setVersion(VERSION)
                .build();

        PeerPort peers = new PeerPort();
        peers.serve(new InetSocketAddress(host, options.peerPort), startController(disk, volume, random));
        InetAddress self = host.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : host;
        ControllerTransport controller =
                new GrpcControllerTransport(peers.connect(new InetSocketAddress(self, options.peerPort)));

        long reserve = Objects.requireNonNullElse(
                options.diskReserve,
                DiskSpace.defaultReserve(disk.space(volume.root()).totalBytes()));
        space = new DiskSpace(disk, Clock.SYSTEM, volume.root(), reserve);
        Loop metadata = loop("metadata");
        List<Loop> shards = IntStream.range(0, Math.max(1, CORES / 2))
                .mapToObj(i -> loop("partitions-" + i))
                .toList();
        Storage storage = new Storage(new OpenFiles(disk, MAX_IDLE_FILES), space, Clock.SYSTEM, pool("flush", 8), pool("catch-up", 2));
        replicas = new Replicas(
                new Replicas.Environment(metadata, shards, pool("volume", 1), storage, new io.millrace.broker.replication.Peers((_, _) -> { throw new IllegalStateException("no peers"); }, (_, _, _, _, _) -> { throw new IllegalStateException("no peers"); }, options.id, broker.getIncarnation(), 100 << 20), Fatal::refuse), volume);
        Membership membership = new Membership(
                metadata, controller, new Membership.Local(broker, volume, space, replicas), Fatal::refuse);
        core = new Core(
                new Writes(replicas, Clock.SYSTEM, new Random()),
                new Reads(replicas, Clock.SYSTEM, pool("hot-read", Math.clamp(CORES, 2, 4)), pool("cold-read", 4)),
                new Administration(replicas, controller),
                new Descriptions(replicas, membership::controllerEpoch));
        replicas.start();
        membership.start();
    }

    private static ControllerEndpoint startController(Disk disk, Volume volume, RandomGenerator random)
            throws IOException {
        Loop loop = loop("controller");
        Controller controller = Controller.takeOver(
                new Controller.Environment(loop, pool("controller-store", 1), Clock.SYSTEM, random, Fatal::refuse, new SocketProbe(), Controller.Settings.DEFAULTS),
                new FileMetadataStore(disk, volume.root().resolve("controller")));
        return new ControllerEndpoint(loop, controller);
    }

    private static String machineName() {
        try {
            return InetAddress.getLocalHost().getHostName();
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

    Core core() {
        return core;
    }

    Replicas replicas() {
        return replicas;
    }

    DiskSpace space() {
        return space;
    }

    BrokerRecord broker() {
        return broker;
    }

    Volume volume() {
        return volume;
    }

    /** Answers the writes under way, syncs and closes every log, and marks the stop as clean if all of that worked. */
    void stop() {
        try {
            if (replicas.close().get(STOP_TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
                volume.markCleanStop(broker.getIncarnation());
                LOG.log(Logger.Level.INFO, "Stopped cleanly");
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException | TimeoutException | IOException e) {
            LOG.log(Logger.Level.WARNING, "The next start will check the logs, as this stop was not clean: " + e);
        }
    }
}
