package io.millrace.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.millrace.tests.Command;
import io.millrace.tests.CommandResult;
import io.millrace.tests.Eventually;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the chart's objects do on an API server, without their pods. Each test has a namespace of its own. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ChartIT {
    private static ControlPlane plane;

    @BeforeAll
    static void start() {
        plane = ControlPlane.startApiServerOnly();
        plane.kubectl("apply", "--server-side", "-f", "deploy/crds").run().succeeded();
    }

    @AfterAll
    static void stop() {
        plane.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            millrace | broker.replica=3                                     | 'replica'
            millrace | broker.replicas=-1                                   | /broker/replicas
            millrace | broker.resources.limits.memory=1.5Gi                 | /broker/resources/limits/memory
            millrace | broker.resources.limits.memory=null                  | memory
            millrace | operator.resources.limits.memory=256Mi               | at least 1Gi
            millrace | broker.resources.limits.memory=1023Mi                | at least 1Gi
            millrace | operator.rebuildAfter=soon                           | /operator/rebuildAfter
            millrace | topicNamespaces={Shop}                               | /topicNamespaces/0
            millrace | podSecurityContext.runAsUser=0                       | /podSecurityContext/runAsUser
            millrace | broker.podLabels.app\\.kubernetes\\.io/component=web | app.kubernetes.io/component
            millrace | kafka.advertisedAddresses={kafka-0.example.com}      | /kafka/advertisedAddresses/0
            millrace | kafka.brokerServices.type=NodePort                   | needs kafka.advertisedAddresses
            millrace | topicNamespaces={shop},security.tenants.a.prefixes={s} | "s" of a overlaps "shop." of shop
            millrace | security.tenants.a.prefixes={shop*}                  | /security/tenants/a/prefixes/0
            millrace | security.administrators={alice}                      | /security/administrators/0
            millrace | security.quota.bytes=1Mi                             | bytes
            millrace | security.tls.peerSecret=mine                         | needs security.tls.serverSecret
            millrace | security.oidc.caConfigMap=mine                       | needs an issuer
            my.log   | broker.replicas=3                                    | start with a letter
            """)
    void badValuesAreRefusedByName(String release, String value, String named) {
        CommandResult result =
                plane.helm("template", release, "deploy/chart", "--set", value).run();

        assertThat(result.exitCode()).isEqualTo(1);
        assertThat(result.stderr()).contains(named);
    }

    @Test
    void theChartHasTheProjectsVersion() {
        assertThat(plane.helm("show", "chart", "deploy/chart").run().succeeded().stdout())
                .contains(
                        "\nversion: " + Image.projectVersion() + "\n", "appVersion: " + Image.projectVersion() + "\n");
    }

    @Test
    void theHeapFollowsTheMemoryLimit() {
        String rendering = plane.helm("template", "millrace", "deploy/chart", "--set")
                .args("broker.resources.limits.memory=12Gi,operator.resources.limits.memory=1600Mi")
                .run()
                .succeeded()
                .stdout();

        assertThat(rendering)
                .contains("-Xmx4096m -XX:MaxDirectMemorySize=4096m", "-Xmx800m -XX:MaxDirectMemorySize=200m");
    }

    @Test
    void theRenderingAppliesUnderTheRestrictedProfile() {
        createNamespace("millrace");

        plane.kubectl("apply", "--warnings-as-errors", "-f", "deploy/millrace.yaml")
                .run()
                .succeeded();

        assertThat(size("millrace")).isEqualTo(3);
    }

    @Test
    void everyOptionalValueReachesAValidObject() {
        createNamespace("options");
        String values = """
                imagePullSecrets: [{name: registry}]
                podSecurityContext: {runAsUser: 1000660000, runAsGroup: null, fsGroup: null}
                broker:
                  requireOwnNode: true
                  storage: {size: 1Ti, className: fast}
                  env: [{name: MILLRACE_LOG_LEVEL, value: WARN}]
                  podLabels: {team: payments}
                  podAnnotations: {note: "a: b # c"}
                  nodeSelector: {pool: storage}
                  tolerations: [{key: storage, operator: Exists}]
                  priorityClassName: high
                  serviceAccountAnnotations: {role: tiering}
                tiering:
                  s3: {bucket: events, endpoint: "http://store.invalid", pathStyle: false, credentialsSecret: keys}
                operator: {zoneLabel: ""}
                service: {type: LoadBalancer, annotations: {internal: "true"}}
                kafka:
                  createTopics: true
                  advertisedAddresses: ["a.invalid:30090", "[fd00::1]:30091"]
                  brokerServices: {type: NodePort, annotations: {reach: office}}
                security:
                  audience: events
                  administrators: ["oidc-group:platform"]
                  quota: {produceBytesPerSecond: 10Mi, streams: 2000000}
                  clientCaConfigMap: clients
                  oidc: {issuer: "https://login.invalid", caConfigMap: login}
                  tls: {extraNames: [events.invalid]}
                  networkPolicy: {clients: [{namespaceSelector: {matchLabels: {events: allowed}}}]}
                monitoring: {dashboard: {enabled: true}}
                """;

        CommandResult result =
                helm("options", "install", "--values", "-").stdin(values).run();

        assertThat(result.succeeded().stderr()).doesNotContain("PodSecurity");
        assertThat(plane.kubectl("-n", "options", "get", "statefulset", "millrace", "-o", "yaml")
                        .run()
                        .stdout())
                .contains("name: registry", "runAsUser: 1000660000", "requiredDuringScheduling", "storage: 1Ti")
                .contains("storageClassName: fast", "value: WARN", "team: payments", "a: b # c", "pool: storage")
                .contains("key: storage", "priorityClassName: high")
                .containsPattern("MILLRACE_S3_BUCKET\\s+value: events")
                .containsPattern("MILLRACE_S3_PATH_STYLE\\s+value: \"false\"")
                .containsPattern("key: AWS_SECRET_ACCESS_KEY\\s+name: keys")
                .containsPattern("MILLRACE_KAFKA_CREATE_TOPICS\\s+value: \"true\"")
                .contains("value: a.invalid:30090,[fd00::1]:30091", "containerPort: 9092")
                .contains("millrace-broker,oidc-group:platform", "produceBytesPerSecond=10Mi,streams=2000000")
                .contains("audience: events", "mountPath: /etc/millrace/client-ca", "mountPath: /etc/millrace/oidc-ca")
                .doesNotContain("fsGroup:", "topologySpreadConstraints");
        assertThat(plane.kubectl("-n", "options", "get", "deployment,networkpolicy", "-o", "yaml")
                        .run()
                        .stdout())
                .contains("a.invalid,fd00::1,events.invalid", "events: allowed")
                .containsPattern("(?s)- podSelector:.*?- port: 7071\\s+protocol: TCP\\s+- port: 7070");
        assertThat(plane.kubectl("-n", "options", "get", "service", "millrace-kafka-1", "-o", "yaml")
                        .run()
                        .stdout())
                .contains("pod-name: millrace-1", "nodePort: 30091", "targetPort: kafka", "reach: office");
        assertThat(plane.kubectl("-n", "options", "get", "serviceaccount", "millrace-broker", "-o", "yaml")
                        .run()
                        .stdout())
                .contains("role: tiering");
        assertThat(allowed("options", "get nodes")).isEmpty();
    }

    @Test
    void anUpgradeKeepsTheLiveSize() {
        install("upgraded", "broker.replicas=3");
        for (int size : List.of(5, 0)) {
            scale("upgraded", size).succeeded();

            helm("upgraded", "upgrade", "--set", "broker.replicas=4,broker.podAnnotations.after=size" + size)
                    .run()
                    .succeeded();

            assertThat(size("upgraded")).isEqualTo(size);
        }
    }

    @Test
    void securityIsTurnedOffOnlyWhileNoBrokerRuns() {
        install("opened", "broker.replicas=3");
        Command upgrade = helm("opened", "upgrade", "--set", "security.enabled=false");

        assertThat(upgrade.run().stderr()).contains("Scale statefulset millrace to 0");
        scale("opened", 0).succeeded();
        upgrade.run().succeeded();

        assertThat(plane.kubectl("-n", "opened", "get", "networkpolicy,statefulset,role", "-o=yaml")
                        .run()
                        .stdout())
                .doesNotContain("NetworkPolicy", "/etc/millrace", "secrets");
    }

    @Test
    void theOperatorHasRightsOnlyWhereTheValuesSay() {
        createNamespace("shop");
        install("narrow", "topicNamespaces={shop}");
        install("wide", "topicNamespaces={*}");
        String[] never = {
            "get secrets",
            "get secrets/millrace-users",
            "create secrets -n shop",
            "create configmaps -n shop",
            "patch configmaps/other -n shop",
            "create pods",
            "delete pods",
            "delete persistentvolumeclaims",
            "update statefulsets/millrace",
            "update configmaps/other",
            "update leases/other",
            "list nodes",
            "get configmaps -n shop",
            "delete topics -n shop"
        };
        String[] inShop = {"watch topics -n shop", "update topics --subresource=status -n shop"};

        assertThat(allowed("narrow", inShop)).containsExactly(inShop);
        assertThat(allowed("narrow", "watch topics -n default", "get namespaces/default"))
                .isEmpty();
        assertThat(allowed("narrow", "delete pdb/millrace", "delete pdb/other", "delete configmaps/millrace-status"))
                .containsExactly("delete pdb/millrace", "delete configmaps/millrace-status");
        assertThat(allowed("narrow", never)).isEmpty();
        assertThat(allowed("wide", "watch topics -A")).hasSize(1);
        assertThat(allowed("wide", never)).isEmpty();
    }

    @Test
    void aSizeBelowWhatTheTopicsNeedIsRefused() {
        install("sized", "broker.replicas=5");
        install("neighbour", "broker.replicas=5");
        setMinimum("sized", "4");

        Eventually.holds(
                () -> assertThat(tryScale("sized", 3).stderr()).contains("the topics need at least 4 brokers"));
        CommandResult patched = plane.kubectl("-n", "sized", "patch", "statefulset", "millrace")
                .args("--patch", "{\"spec\": {\"replicas\": 3}}")
                .run();
        assertThat(patched.stderr()).contains("the topics need at least 4 brokers");
        assertThat(size("sized")).isEqualTo(5);
        // Its operator has written no status.
        scale("neighbour", 1).succeeded();

        scale("sized", 0).succeeded();
        assertThat(scale("sized", 1).stderr()).contains("at least 4");
        scale("sized", 4).succeeded();

        // A cluster that is too small can still be changed, and can grow in steps.
        setMinimum("sized", "6");
        Eventually.holds(() -> assertThat(tryScale("sized", 3).stderr()).contains("at least 6"));
        helm("sized", "upgrade", "--set", "broker.podAnnotations.roll=one")
                .run()
                .succeeded();
        scale("sized", 5).succeeded();

        setMinimum("sized", "garbled");
        Eventually.holds(() -> tryScale("sized", 3).succeeded());
    }

    /** It comes first, since another test's installation would keep the API server's watch of ConfigMaps alive. */
    @Test
    @Order(1)
    void thePolicyFollowsTheStatusAfterAReinstall() {
        install("reinstalled", "broker.replicas=5");
        setMinimum("reinstalled", "4");
        Eventually.holds(() -> assertThat(tryScale("reinstalled", 1).stderr()).contains("at least 4"));
        plane.helm("uninstall", "millrace", "-n", "reinstalled").run().succeeded();
        // The API server has noticed once it lets through what the policy refused.
        plane.kubectl("-n", "reinstalled", "create", "-f", "-")
                .stdin(plane.helm("template", "millrace", "deploy/chart", "-n", "reinstalled")
                        .args("--show-only", "templates/brokers.yaml")
                        .run()
                        .stdout())
                .run()
                .succeeded();
        Eventually.holds(() -> tryScale("reinstalled", 1).succeeded());
        plane.kubectl("-n", "reinstalled", "delete", "statefulset", "millrace")
                .run()
                .succeeded();

        helm("reinstalled", "install").run().succeeded();
        setMinimum("reinstalled", "2");

        Eventually.holds(() -> assertThat(tryScale("reinstalled", 1).stderr()).contains("at least 2"));
    }

    private static void createNamespace(String name) {
        plane.client()
                .resource(new NamespaceBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .addToLabels("pod-security.kubernetes.io/warn", "restricted")
                        .endMetadata()
                        .build())
                .create();
    }

    private static void install(String namespace, String values) {
        createNamespace(namespace);
        helm(namespace, "install", "--set", values).run().succeeded();
    }

    private static Command helm(String namespace, String verb, Object... arguments) {
        return plane.helm(verb, "millrace", "deploy/chart", "-n", namespace).args(arguments);
    }

    private static CommandResult scale(String namespace, int size, Object... flags) {
        return plane.kubectl("-n", namespace, "scale", "statefulset", "millrace", "--replicas", size)
                .args(flags)
                .run();
    }

    private static CommandResult tryScale(String namespace, int size) {
        return scale(namespace, size, "--dry-run=server");
    }

    private static int size(String namespace) {
        return plane.client()
                .apps()
                .statefulSets()
                .inNamespace(namespace)
                .withName("millrace")
                .require()
                .getSpec()
                .getReplicas();
    }

    private static void setMinimum(String namespace, String minimum) {
        plane.kubectl("-n", namespace, "apply", "-f", "-")
                .stdin("""
                        apiVersion: v1
                        kind: ConfigMap
                        metadata: {name: millrace-status}
                        data: {minimumBrokers: "%s"}
                        """.formatted(minimum))
                .run()
                .succeeded();
    }

    /** Returns those of the actions that the operator of the installation in this namespace may take. */
    private static List<String> allowed(String namespace, String... actions) {
        return Stream.of(actions)
                .filter(action -> {
                    CommandResult answer = plane.kubectl("auth", "can-i", "-n", namespace)
                            .args("--as", "system:serviceaccount:" + namespace + ":millrace-operator")
                            .args((Object[]) action.split(" "))
                            .run();
                    assertThat(answer.stdout().strip()).as("%s", answer).isIn("yes", "no");
                    assertThat(answer.stderr()).doesNotContain("doesn't have a resource type");
                    return answer.exitCode() == 0;
                })
                .toList();
    }
}
