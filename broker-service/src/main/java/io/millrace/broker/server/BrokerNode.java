package io.millrace.broker.server;

import com.google.common.net.HostAndPort;
import io.millrace.api.Features;
import io.millrace.base.Clock;
import io.millrace.base.Disk;
import io.millrace.base.Loop;
import io.millrace.base.SystemDisk;
import io.millrace.base.Uuids;
import io.millrace.broker.cluster.Membership;
import io.millrace.broker.cluster.PodLife;
import io.millrace.broker.consume.MemberStreams;
import io.millrace.broker.core.Core;
import io.millrace.broker.group.host.GroupEnvironment;
import io.millrace.broker.grpc.peer.ControllerAddresses;
import io.millrace.broker.grpc.peer.GrpcControllerTransport;
import io.millrace.broker.grpc.peer.PeerStreams;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.log.OpenFiles;
import io.millrace.broker.replication.CompactionBudget;
import io.millrace.broker.replication.Peers;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.replication.Storage;
import io.millrace.broker.replication.Turns;
import io.millrace.broker.routing.RoutingEnvironment;
import io.millrace.broker.tiering.Tier;
import io.millrace.broker.volume.Volume;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.v1.BrokerAddress;
import java.io.IOException;
import java.lang.System.Logger;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A broker, on real threads, sockets and files. */
final class BrokerNode {
    private static final Logger LOG = System.getLogger(BrokerNode.class.getName());
    // Longer than leaving itself waits, which is what normally ends it.
    private static final long LEAVE_SECONDS = 15;
    private static final long MEMBERS_SECONDS = 5;
    private static final long DRAIN_SECONDS = 10;
    private static final long CLOSE_SECONDS = 60;

    private final Volume volume;
    private final BrokerRecord record;
    private final DiskSpace space;
    private final CompactionBudget compaction;
    private final Replicas replicas;
    private final Membership membership;
    private final Core core;
    private final MemberStreams members;
    private final ControllerAddresses controllers;
    private final @Nullable PodLife pod;
    private volatile boolean stopping;

    BrokerNode(ServerOptions options, Node.Place place, PeerPort peers) throws IOException {
        volume = place.volume();
        Disk disk = new SystemDisk();
        long reserve = Objects.requireNonNullElse(
                options.diskReserve,
                DiskSpace.defaultReserve(disk.space(volume.root()).totalBytes()));
        space = new DiskSpace(disk, Clock.SYSTEM, volume.root(), reserve);
        Tier tier = TierSetup.open(options, volume, space);
        record = BrokerRecord.newBuilder()
                .setAddress(BrokerAddress.newBuilder()
                        .setId(options.brokerId())
                        .setHost(place.advertisedHost())
                        .setPort(options.grpcPort))
                .setPeerHost(Objects.requireNonNullElse(options.peerHost, ""))
                .setPeerPort(options.peerPort)
                .setKafkaHost(options.kafka.registeredHost(options.brokerId()))
                .setKafkaPort(options.kafka.registeredPort(options.brokerId()))
                .setRack(options.rack)
                .setStore(tier == null ? "" : tier.name())
                .setVolumeId(volume.identity().volumeId())
                .setIncarnation(Uuids.random(new SecureRandom()))
                .setVersion(Node.VERSION)
                .setMinFeatureLevel(Features.MIN_LEVEL)
                .setMaxFeatureLevel(Features.MAX_LEVEL)
                .build();

        Loop metadata = Node.loop("metadata");
        Loop routing = Node.loop("routing");
        List<Loop> shards = IntStream.range(0, Math.max(1, Node.CORES / 2))
                .mapToObj(i -> Node.loop("partitions-" + i))
                .toList();
        compaction = new CompactionBudget(Clock.SYSTEM, options.compactionMemory(), options.compactionRate);
        Storage storage = new Storage(
                new OpenFiles(disk, FileLimit.idleFiles()),
                space,
                Clock.SYSTEM,
                Node.pool("flush", 8),
                new Turns(Clock.SYSTEM, 4),
                Node.pool("catch-up", 3),
                compaction,
                tier);
        PeerStreams streams = peers.toBrokers();
        Peers others = new Peers(
                streams.replication(), this::readPeer, options.brokerId(), record.getIncarnation(), options.moveRate);
        replicas = new Replicas(
                new Replicas.Environment(
                        metadata,
                        shards,
                        Node.pool("volume", 1),
                        Node.pool("open", 16),
                        storage,
                        others,
                        Fatal::refuse),
                volume);
        controllers = new ControllerAddresses(controllerNames(options, place.host()), InetAddress::getAllByName);
        GrpcControllerTransport controller = new GrpcControllerTransport(
                peers.toController(), controllers, Node.loop("controller-link"), options.podName != null);
        pod = options.podName == null ? null : new PodLife(options.podName, controller.operator(), metadata);
        membership = new Membership(
                metadata, controller, new Membership.Local(record, volume, space, replicas), Fatal::refuse);
        Executor coldReads = Node.pool("cold-read", 4);
        core = Core.start(
                new RoutingEnvironment(
                        routing,
                        Clock.SYSTEM,
                        new Random(),
                        Node.pool("hot-read", Math.clamp(Node.CORES, 2, 4)),
                        coldReads,
                        streams.forwarding(),
                        options.brokerId()),
                new GroupEnvironment(
                        Node.loop("coordinators"),
                        Clock.SYSTEM,
                        coldReads,
                        new GroupEnvironment.Settings(
                                options.groupRetentionMs, Runtime.getRuntime().maxMemory() / 8)),
                replicas,
                controller,
                membership::controllerEpoch);
        members = new MemberStreams(
                new MemberStreams.Environment(
                        Node.loop("members"), Clock.SYSTEM, new SecureRandom(), options.brokerId()),
                core);
    }

    private static List<HostAndPort> controllerNames(ServerOptions options, InetAddress host) {
        InetAddress self = host.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : host;
        return Objects.requireNonNullElse(
                options.controller, List.of(HostAndPort.fromParts(self.getHostAddress(), options.peerPort)));
    }

    private CompletableFuture<ByteBuffer> readPeer(
            BrokerRecord peer, PartitionRecord partition, long offset, int maxBytes) {
        return core.repairSource().read(peer, partition, offset, maxBytes);
    }

    /** The broker serves once it has registered and recovered its logs. */
    void start() {
        replicas.start();
        if (pod == null || !record.getRack().isEmpty()) {
            membership.start();
        } else {
            pod.locate(membership::startIn);
        }
    }

    ControllerAddresses controllers() {
        return controllers;
    }

    Core core() {
        return core;
    }

    MemberStreams members() {
        return members;
    }

    Replicas replicas() {
        return replicas;
    }

    CompactionBudget compaction() {
        return compaction;
    }

    DiskSpace space() {
        return space;
    }

    BrokerRecord record() {
        return record;
    }

    boolean isReady() {
        return !stopping && replicas.state().isServing();
    }

    /** Waits until the broker serves, or the time is up. */
    void awaitServing(long timeoutMs) {
        CompletableFuture<Boolean> serving = new CompletableFuture<>();
        replicas.subscribe(state -> {
            if (state.isServing()) {
                serving.complete(true);
            }
        });
        serving.completeOnTimeout(false, timeoutMs, TimeUnit.MILLISECONDS).join();
    }

    /** Waits, while the broker serves on, for as long as the operator has use for it. */
    void awaitLeaveToStop() {
        if (pod != null) {
            pod.depart(replicas.state().isServing()).join();
        }
    }

    /**
     * Sends its group members elsewhere, hands its leaderships over while it still serves, finishes the writes under way, syncs and closes every log, and
     * marks the stop as clean if that worked.
     */
    void stop() {
        stopping = true;
        try {
            awaitOrGoOn(members.stop(), MEMBERS_SECONDS, "its group members' last Acks were committed");
            awaitOrGoOn(membership.leave(), LEAVE_SECONDS, "its leaderships were handed over");
            awaitOrGoOn(core.writes().drain(), DRAIN_SECONDS, "every write was answered");
            if (replicas.close().get(CLOSE_SECONDS, TimeUnit.SECONDS)) {
                volume.markCleanStop(record.getIncarnation());
                LOG.log(Logger.Level.INFO, "Stopped cleanly");
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException | TimeoutException | IOException e) {
            LOG.log(Logger.Level.WARNING, "The next start will check the logs, as this stop was not clean: " + e);
        }
    }

    private static void awaitOrGoOn(CompletableFuture<Void> step, long seconds, String goal)
            throws InterruptedException {
        try {
            step.get(seconds, TimeUnit.SECONDS);
        } catch (ExecutionException | TimeoutException _) {
            LOG.log(Logger.Level.WARNING, "The broker stops before " + goal);
        }
    }
}
