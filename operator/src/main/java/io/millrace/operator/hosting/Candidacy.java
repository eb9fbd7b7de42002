package io.millrace.operator.hosting;

import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.grpc.ServerServiceDefinition;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.millrace.api.Text;
import io.millrace.base.Clock;
import io.millrace.base.DamagedFileException;
import io.millrace.base.WorkerPool;
import io.millrace.controller.Controller;
import io.millrace.operator.Events;
import io.millrace.operator.Fatal;
import io.millrace.operator.OperatorSettings;
import io.millrace.operator.store.KubernetesMetadataStore;
import io.millrace.v1.TopicSpec;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.lang.System.Logger;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Moves this process between standby and active. It is active while it holds the Lease and its store works. Losing
 * either, to a successor or with the API server, makes it a standby again and never ends it.
 */
public final class Candidacy {
    private static final Logger LOG = System.getLogger(Candidacy.class.getName());
    private static final Clock CLOCK = Clock.SYSTEM;
    private static final long POLL_MS = 50;
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);

    private final OperatorSettings settings;
    private final KubernetesClient client;
    private final Events events;
    private final MeterRegistry registry;
    private final Duties duties;
    private final OperatorLease lease;
    private final ControllerPort port;
    private final Thread tenures;
    private final WorkerPool cleaner = new WorkerPool("millrace-old-chunks", 1, Fatal::crash);
    private volatile boolean active;
    private volatile boolean stopping;
    private String lastProblem = "";

    /** What goes with being active. Neither call may wait for the API server. */
    public interface Duties {
        /** Served on the peer port, by a standby too. */
        List<ServerServiceDefinition> services();

        void activate(ActiveController controller);

        void deactivate();
    }

    /**
     * Opens the peer port.
     *
     * @param client one of its own, with a short timeout and no retries
     * @param tls for the peer port
     */
    public Candidacy(
            OperatorSettings settings,
            KubernetesClient client,
            Optional<SslContext> tls,
            Events events,
            MeterRegistry registry,
            Duties duties)
            throws IOException {
        this.settings = settings;
        this.client = client;
        this.events = events;
        this.registry = registry;
        this.duties = duties;
        lease = new OperatorLease(client, settings, CLOCK);
        port = new ControllerPort(new InetSocketAddress(settings.host(), settings.peerPort()), tls, duties.services());
        tenures = thread("tenures", this::serveTenures);
    }

    public void start() {
        Gauge.builder("millrace.operator.active", () -> active ? 1 : 0)
                .description("1 for the operator that hosts the controller, 0 for a standby")
                .register(registry);
        thread("lease", this::tendLease).start();
        tenures.start();
    }

    public boolean isActive() {
        return active;
    }

    /** Stops the controller and then releases the Lease. */
    public void stop() throws InterruptedException {
        stopping = true;
        var _ = tenures.join(STOP_TIMEOUT);
        lease.release();
    }

    private void tendLease() throws InterruptedException {
        while (!stopping) {
            Thread.sleep(lease.tend());
        }
    }

    private void serveTenures() throws IOException, InterruptedException {
        long standbySinceMs = CLOCK.steadyMs();
        while (!stopping) {
            // Only a fresh renewal counts, or a deposed controller would depose its successor in turn.
            if (lease.wasRenewedSince(standbySinceMs) && lease.isHeld()) {
                serveTenure();
                standbySinceMs = CLOCK.steadyMs();
            }
            Thread.sleep(POLL_MS);
        }
    }

    private void serveTenure() throws IOException, InterruptedException {
        AtomicBoolean ended = new AtomicBoolean();
        var store = new KubernetesMetadataStore(
                client, settings, () -> !ended.get() && !stopping && lease.isHeld(), cleaner);
        HostedController controller;
        try {
            controller = new HostedController(
                    new TimedStore(store, registry),
                    new Controller.Settings(
                            settings.rebuildAfterMs(),
                            TopicSpec.getDefaultInstance(),
                            new TenantPartitions(settings.tenants())));
        } catch (IOException e) {
            reportNoTakeOver(e);
            // The other may be of a release that can read the metadata.
            lease.standAside();
            return;
        }
        lastProblem = "";
        try (controller;
                var _ = new ControllerMeters(registry, controller)) {
            duties.activate(controller);
            port.serve(controller.service());
            active = true;
            LOG.log(Logger.Level.INFO, "This operator is active, in controller epoch " + controller.epoch());
            while (!stopping && lease.isHeld() && controller.failure().isEmpty()) {
                Thread.sleep(POLL_MS);
            }
            ended.set(true);
            active = false;
            duties.deactivate();
        }
        port.standBy();
        if (!stopping) {
            String why = controller.failure().map(IOException::getMessage).orElse("it has lost the Lease");
            LOG.log(Logger.Level.WARNING, "The controller has stopped: " + Text.escape(why));
        }
    }

    private void reportNoTakeOver(IOException failure) {
        String problem = failure.getMessage()
                + (failure instanceof DamagedFileException
                        ? ". Restore the head with all of its chunks, or delete ConfigMap " + settings.headName()
                                + " and run millrace cluster recover"
                        : "");
        if (!stopping && !problem.equals(lastProblem)) {
            lastProblem = problem;
            LOG.log(Logger.Level.ERROR, "Cannot take over the metadata: " + Text.escape(problem));
            events.warning(
                    new ConfigMapBuilder()
                            .withNewMetadata()
                            .withNamespace(settings.namespace())
                            .withName(settings.headName())
                            .endMetadata()
                            .build(),
                    "MetadataUnusable",
                    problem);
        }
    }

    private interface Task {
        void run() throws IOException, InterruptedException;
    }

    private static Thread thread(String name, Task task) {
        return Thread.ofPlatform()
                .name("millrace-" + name)
                .daemon()
                .uncaughtExceptionHandler((_, e) -> Fatal.crash(e))
                .unstarted(() -> {
                    try {
                        task.run();
                    } catch (IOException | InterruptedException e) {
                        Fatal.crash(e);
                    }
                });
    }
}
