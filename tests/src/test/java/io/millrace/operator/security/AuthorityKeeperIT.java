package io.millrace.operator.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Secret;
import io.millrace.kubernetes.ControlPlane;
import io.millrace.operator.Events;
import io.millrace.operator.OperatorSettings;
import io.millrace.operator.SecuritySettings;
import io.millrace.operator.resources.Installation;
import io.millrace.tests.Eventually;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What becomes of an authority whose Secret is deleted, or that is to be replaced, on the real API server. */
class AuthorityKeeperIT {
    private static final SecuritySettings SECURITY = new SecuritySettings(
            "", "", List.of("a"), "millrace", Duration.ofDays(300), Duration.ofDays(30), Duration.ofDays(10));
    private static final AtomicInteger INSTALLATIONS = new AtomicInteger();
    private static ControlPlane plane;

    private final OperatorSettings settings = OperatorSettings.from(Map.of(
            "MILLRACE_NAME", "keeper" + INSTALLATIONS.incrementAndGet(),
            "MILLRACE_NAMESPACE", "default",
            "MILLRACE_POD_NAME", "operator"));
    private final SecurityObjects objects = new SecurityObjects(plane.client(), Installation.of(settings), SECURITY);
    private final AuthorityKeeper keeper = newOperator();
    private final Instant now = Instant.now();
    private Map<String, String> authority;
    private Map<String, String> server;

    @BeforeAll
    static void start() throws IOException {
        plane = ControlPlane.startApiServerOnly();
    }

    @AfterAll
    static void stop() {
        plane.close();
    }

    @BeforeEach
    void foundAndDelete() {
        keeper.tend(now);
        authority = data(objects.authorityName());
        server = data(objects.serverName());
        delete(objects.authorityName());
    }

    @Test
    void aRunningOperatorPutsItBack() {
        keeper.tend(now);

        assertThat(data(objects.authorityName())).isEqualTo(authority);
        assertThat(data(objects.serverName())).isEqualTo(server);
        awaitEvent("AuthorityRestored");
    }

    @Test
    void anotherWaitsForItUntilTheCertificatesHaveExpired() {
        AuthorityKeeper next = newOperator();
        assertThatThrownBy(() -> next.tend(now.plus(Duration.ofDays(29)))).hasMessageContaining("is missing");
        assertThat(objects.secret(objects.authorityName())).isEmpty();
        assertThat(data(objects.serverName())).isEqualTo(server);
        awaitEvent("AuthorityMissing");

        next.tend(now.plus(Duration.ofDays(31)));
        assertThat(data(objects.serverName()).get("ca.crt")).isNotEqualTo(server.get("ca.crt"));
    }

    @Test
    void losingTheMembersSecretTooMakesANewOneAndTheOldNeverComesBack() {
        AuthorityKeeper next = newOperator();
        delete(objects.peerName());
        next.tend(now);
        assertThat(data(objects.serverName()).get("ca.crt")).isNotEqualTo(server.get("ca.crt"));

        delete(objects.authorityName());
        assertThatThrownBy(() -> keeper.tend(now)).hasMessageContaining("is missing");

        delete(objects.peerName());
        keeper.tend(now);
        assertThat(data(objects.serverName()).get("ca.crt")).isNotEqualTo(server.get("ca.crt"));
        awaitEvent("AuthorityReplaced");
    }

    @Test
    void anAnnotationReplacesItOnceWhicheverOperatorSeesIt() {
        keeper.tend(now);
        askForReplacement("yes");
        keeper.tend(now);
        assertThat(data(objects.authorityName())).isEqualTo(authority);
        awaitEvent("InvalidRequest");

        askForReplacement("true");
        newOperator().tend(now);
        Map<String, String> replaced = data(objects.authorityName());
        assertThat(replaced.get("signer.key")).isNotEqualTo(authority.get("signer.key"));
        keeper.tend(now);

        assertThat(data(objects.authorityName())).isEqualTo(replaced);
        assertThat(data(objects.peerName())).containsEntry("ca.crt", replaced.get("signer.crt"));
        assertThat(data(objects.serverName())).containsEntry("ca.crt", replaced.get("signer.crt"));
        awaitEvent("AuthorityReplaced");
    }

    @Test
    void oneThatIsLostForGoodIsReplacedThroughAnEmptySecret() {
        AuthorityKeeper next = newOperator();
        Secret empty = objects.swap(objects.authorityName(), Optional.empty(), Map.of());
        empty.getMetadata().getLabels().clear();
        plane.client().resource(empty).update();
        assertThatThrownBy(() -> next.tend(now)).hasMessageContaining("millrace.io/replace-authority=true");
        assertThat(data(objects.serverName())).isEqualTo(server);

        askForReplacement("true");
        next.tend(now);
        assertThat(data(objects.serverName()).get("ca.crt")).isNotEqualTo(server.get("ca.crt"));
        assertThat(objects.secret(objects.authorityName())
                        .orElseThrow()
                        .getMetadata()
                        .getLabels())
                .containsKey("millrace.io/kept-by");
    }

    private void askForReplacement(String value) {
        Secret secret = objects.secret(objects.authorityName()).orElseThrow();
        secret.getMetadata().getAnnotations().put("millrace.io/replace-authority", value);
        plane.client().resource(secret).update();
    }

    private AuthorityKeeper newOperator() {
        return new AuthorityKeeper(objects, new Events(plane.client(), settings), _ -> Optional.empty());
    }

    private Map<String, String> data(String name) {
        return objects.secret(name).orElseThrow().getData();
    }

    private void delete(String name) {
        plane.client().resource(objects.secret(name).orElseThrow()).delete();
    }

    private void awaitEvent(String reason) {
        Eventually.holds(() -> assertThat(plane.client()
                        .v1()
                        .events()
                        .inNamespace("default")
                        .list()
                        .getItems())
                .filteredOn(event -> event.getInvolvedObject().getName().startsWith(settings.name() + "-"))
                .extracting(Event::getReason)
                .contains(reason));
    }
}
