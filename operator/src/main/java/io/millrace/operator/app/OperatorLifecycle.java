package io.millrace.operator.app;

import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import io.grpc.ServerServiceDefinition;
import io.micrometer.core.instrument.MeterRegistry;
import io.millrace.operator.Events;
import io.millrace.operator.Failures;
import io.millrace.operator.Fatal;
import io.millrace.operator.OperatorSettings;
import io.millrace.operator.fleet.Fleet;
import io.millrace.operator.groups.Groups;
import io.millrace.operator.hosting.ActiveController;
import io.millrace.operator.hosting.Candidacy;
import io.millrace.operator.policies.Policies;
import io.millrace.operator.resources.Installation;
import io.millrace.operator.resources.PeerCalls;
import io.millrace.operator.resources.Trimming;
import io.millrace.operator.security.Security;
import io.millrace.operator.topics.Topics;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.lang.System.Logger;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.health.HealthCheck;
import org.eclipse.microprofile.health.HealthCheckResponse;
import org.eclipse.microprofile.health.Readiness;
import org.jspecify.annotations.Nullable;

/** Starts and stops the operator with Quarkus. */
@Singleton
final class OperatorLifecycle {
    private static final Logger LOG = System.getLogger(OperatorLifecycle.class.getName());
    // Short enough for a second attempt within the Lease.
    private static final int URGENT_TIMEOUT_MS = 2_500;
    private static final int TIMEOUT_MS = 10_000;

    private volatile @Nullable Candidacy candidacy;

    private record Duties(Optional<Security> security, Policies policies, Fleet fleet, Topics topics, Groups groups)
            implements Candidacy.Duties {
        @Override
        public List<ServerServiceDefinition> services() {
            return fleet.services();
        }

        @Override
        public void activate(ActiveController controller) {
            security.ifPresent(Security::activate);
            policies.activate(controller);
            fleet.activate(controller);
            topics.activate(controller);
            groups.activate(controller);
        }

        @Override
        public void deactivate() {
            groups.deactivate();
            topics.deactivate();
            fleet.deactivate();
            policies.deactivate();
            security.ifPresent(Security::deactivate);
        }
    }

    /** Returns at once, so that the probes are answered while a certificate is awaited. */
    void started(@Observes StartupEvent event, MeterRegistry registry) {
        Thread.ofPlatform()
                .name("millrace-start")
                .daemon()
                .uncaughtExceptionHandler((_, e) -> Fatal.crash(e))
                .start(() -> {
                    try {
                        start(registry);
                    } catch (InterruptedException e) {
                        Fatal.crash(e);
                    }
                });
    }

    private void start(MeterRegistry registry) throws InterruptedException {
        OperatorSettings settings = OperatorSettings.from(System.getenv());
        KubernetesClient client = client(settings, TIMEOUT_MS, 2);
        Events events = new Events(client, settings);
        Optional<Security> security = settings.security().map(_ -> new Security(settings, client, events));
        if (security.isPresent()) {
            security.get().start(registry);
        }
        PeerCalls peers = new PeerCalls(security.map(Security::client));
        Fleet fleet = new Fleet(settings, client, events, registry);
        Duties duties = new Duties(
                security,
                new Policies(settings, client, events, registry),
                fleet,
                new Topics(settings, client, peers, events, registry, fleet::wantedSize),
                new Groups(settings, client, peers, events, registry));
        try {
            Candidacy started = new Candidacy(
                    settings,
                    client(settings, URGENT_TIMEOUT_MS, 0),
                    security.map(Security::server),
                    events,
                    registry,
                    duties);
            LOG.log(
                    Logger.Level.INFO,
                    "The operator of " + Installation.of(settings).path() + " is standing by");
            started.start();
            candidacy = started;
        } catch (IOException e) {
            Fatal.refuse("cannot listen on port " + settings.peerPort() + ": " + Failures.describe(e));
        }
    }

    void stopping(@Observes ShutdownEvent event) throws InterruptedException {
        Candidacy started = candidacy;
        if (started != null) {
            started.stop();
        }
    }

    /** A standby is ready, and once it is, no check depends on the API server: a restart would not help. */
    @Produces
    @Singleton
    @Readiness
    HealthCheck listening() {
        return () -> {
            Candidacy started = candidacy;
            return HealthCheckResponse.named("operator")
                    .status(started != null)
                    .withData("active", started != null && started.isActive())
                    .build();
        };
    }

    private static KubernetesClient client(OperatorSettings settings, int timeoutMs, int retries) {
        return new KubernetesClientBuilder()
                .withKubernetesSerialization(Trimming.serialization(settings.tenants()))
                .withHttpClientFactory(new JdkHttpClientFactory())
                .withConfig(new ConfigBuilder()
                        .withUserAgent("millrace-operator")
                        .withConnectionTimeout(timeoutMs)
                        .withRequestTimeout(timeoutMs)
                        .withRequestRetryBackoffLimit(retries)
                        // A timeout ends an HTTP/1 connection, but would leave a dead HTTP/2 one in use.
                        .withHttp2Disable(true)
                        .build())
                .build();
    }
}
