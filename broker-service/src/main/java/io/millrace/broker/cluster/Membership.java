package io.millrace.broker.cluster;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.base.Loop;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.replication.ForeignLogs;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.volume.Volume;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.Halt;
import io.millrace.internal.v1.Heartbeat;
import io.millrace.internal.v1.Proposals;
import io.millrace.internal.v1.Registration;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;
import io.millrace.v1.ErrorReason;
import java.lang.System.Logger;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Holds the broker's one session with the controller: registers, sends heartbeats, and passes the metadata on. */
public final class Membership {
    static final long HEARTBEAT_MS = 500;

    private static final Logger LOG = System.getLogger(Membership.class.getName());
    private static final long RECONNECT_MS = 250;
    private static final int MAX_SILENT_TICKS = 6;
    private static final long LEAVE_MS = 10_000;

    private final Loop loop;
    private final ControllerTransport transport;
    private final Local local;
    private final Consumer<MillraceException> refused;
    private ControllerTransport.@Nullable Session session;
    // Tells the current session's messages from those of one that was given up.
    private int attempt;
    private ClusterImage image = ClusterImage.EMPTY;
    // What this session has told the controller of, until that has answered.
    private ClusterImage registered = ClusterImage.EMPTY;
    private volatile long controllerEpoch;
    private String rack;
    private String lastProblem = "";
    private int silentTicks;
    private boolean haltReported;
    private boolean leaving;
    private final CompletableFuture<Void> left = new CompletableFuture<>();

    /** The broker that joins. */
    public record Local(BrokerRecord broker, Volume volume, DiskSpace space, Replicas replicas) {}

    /** {@code refused} is told if the controller will never take this broker. */
    public Membership(Loop loop, ControllerTransport transport, Local local, Consumer<MillraceException> refused) {
        this.loop = loop;
        this.transport = transport;
        this.local = local;
        this.refused = refused;
        rack = local.broker().getRack();
    }

    /** Starts a broker whose rack was not known when its record was made. */
    public void startIn(String zone) {
        loop.execute(() -> rack = zone);
        start();
    }

    public void start() {
        local.replicas()
                .sendProposalsTo(proposals -> loop.execute(() -> send(SessionRequest.newBuilder()
                        .setProposals(Proposals.newBuilder().addAllProposals(proposals)))));
        local.replicas().subscribe(state -> checkLeft(state.image()));
        loop.execute(() -> {
            connect();
            loop.schedule(HEARTBEAT_MS, this::tick);
        });
    }

    public long controllerEpoch() {
        return controllerEpoch;
    }

    /** Asks to be relieved of leaderships and ISRs. Completes when that is done, or when it has taken too long. */
    public CompletableFuture<Void> leave() {
        loop.execute(() -> {
            leaving = true;
            heartbeat();
            loop.schedule(image.clusterId().isEmpty() ? 0 : LEAVE_MS, () -> left.complete(null));
        });
        return left;
    }

    private void checkLeft(ClusterImage applied) {
        BrokerRecord self = applied.brokers().get(local.broker().getAddress().getId());
        if (self != null
                && self.getStopping()
                && self.getFenced()
                && self.getIncarnation().equals(local.broker().getIncarnation())) {
            left.complete(null);
        }
    }

    private void connect() {
        silentTicks = 0;
        int current = ++attempt;
        session = transport.openSession(
                message -> inAttempt(current, () -> receive(message)), why -> inAttempt(current, () -> ended(why)));
        Volume volume = local.volume();
        registered = newestImage();
        haltReported = false;
        session.send(SessionRequest.newBuilder()
                .setRegistration(Registration.newBuilder()
                        .setBroker(local.broker().toBuilder().setRack(rack))
                        .setClusterId(
                                image.clusterId().isEmpty() ? volume.identity().clusterId() : image.clusterId())
                        .setMetadataVersion(registered.version())
                        .setMetadataTerm(registered.term())
                        .setControllerEpoch(controllerEpoch)
                        .setCleanlyStoppedIncarnation(volume.cleanlyStoppedIncarnation()))
                .build());
    }

    private ClusterImage newestImage() {
        ClusterImage stored = local.volume().storedImage();
        return image.version() >= stored.version() ? image : stored;
    }

    private void inAttempt(int number, Runnable task) {
        loop.execute(() -> {
            if (number == attempt) {
                task.run();
            }
        });
    }

    private void receive(SessionResponse message) {
        if (message.hasHalt()) {
            awaitRecovery(message.getHalt());
        } else if (message.getControllerEpoch() < controllerEpoch) {
            reconnect("a deposed controller is still sending");
        } else if (message.getKindCase() == SessionResponse.KindCase.KIND_NOT_SET) {
            silentTicks = 0;
        } else if (message.hasSnapshot() && message.getSnapshot().getVersion() >= image.version()) {
            accept(message, ClusterImage.of(message.getSnapshot()));
            heartbeat();
        } else if (message.hasMissed()) {
            // All at once, since the versions in between do not know of this incarnation.
            accept(message, registered.applyAll(message.getMissed().getCommitsList()));
            heartbeat();
        } else if (message.hasCommit() && message.getCommit().getVersion() == image.version() + 1) {
            accept(message, image.apply(message.getCommit()));
        } else {
            reconnect("its metadata does not follow version " + image.version());
        }
    }

    private void accept(SessionResponse message, ClusterImage next) {
        int self = local.broker().getAddress().getId();
        if (!image.clusterId().isEmpty() && new ForeignLogs(self, image, next).callForRestart()) {
            attempt++;
            session = null;
            refused.accept(new MillraceException(
                    ErrorReason.ERROR_REASON_METADATA_LOST,
                    "the cluster has recovered other metadata than this broker followed; start the broker again"));
            return;
        }
        controllerEpoch = message.getControllerEpoch();
        image = next;
        registered = ClusterImage.EMPTY;
        silentTicks = 0;
        lastProblem = "";
        local.replicas().apply(next);
    }

    /** Partitions that are serving go on without the controller, which needs this broker's metadata to recover. */
    private void awaitRecovery(Halt halt) {
        silentTicks = 0;
        if (!haltReported) {
            haltReported = true;
            LOG.log(Logger.Level.ERROR, "Waiting for the controller: " + halt.getReason());
        }
        if (halt.getSendMetadata()) {
            send(SessionRequest.newBuilder().setKnownMetadata(newestImage().toSnapshot()));
        }
    }

    private void ended(MillraceException why) {
        if (why.code() == Status.Code.FAILED_PRECONDITION && why.reason() != ErrorReason.ERROR_REASON_METADATA_LOST) {
            session = null;
            refused.accept(why);
        } else {
            reconnect(why.getMessage());
        }
    }

    private void reconnect(String problem) {
        if (!problem.equals(lastProblem)) {
            lastProblem = problem;
            LOG.log(Logger.Level.WARNING, "Reconnecting to the controller: " + problem);
        }
        attempt++;
        if (session != null) {
            session.close();
            session = null;
        }
        loop.schedule(RECONNECT_MS, this::connect);
    }

    /** Counts ticks and not time, so that a pause of this process does not pass for the controller's silence. */
    private void tick() {
        if (local.replicas().isStuck()) {
            // Staying silent is how a broker whose disk hangs gives up its leaderships.
            silentTicks = 0;
        } else if (session != null && ++silentTicks > MAX_SILENT_TICKS) {
            reconnect("it has not answered for " + MAX_SILENT_TICKS * HEARTBEAT_MS + " ms");
        }
        heartbeat();
        loop.schedule(HEARTBEAT_MS, this::tick);
    }

    private void send(SessionRequest.Builder message) {
        if (session != null) {
            session.send(message.build());
        }
    }

    private void heartbeat() {
        if (!local.replicas().isStuck()) {
            // In this order, so that a purge is never reported together with the free space from before it.
            long appliedVersion = local.replicas().appliedVersion();
            send(SessionRequest.newBuilder()
                    .setHeartbeat(Heartbeat.newBuilder()
                            .setAppliedVersion(appliedVersion)
                            .setDiskLow(
                                    local.space().isLow() && !local.replicas().canMakeRoom())
                            .addAllEmptiedTopics(local.replicas().emptiedTopics())
                            .setStopping(leaving)));
        }
    }
}
