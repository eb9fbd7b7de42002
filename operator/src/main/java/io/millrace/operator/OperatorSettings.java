package io.millrace.operator;

import io.millrace.api.Durations;
import io.millrace.api.Text;
import io.millrace.controller.Controller;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * What the operator's environment says.
 *
 * @param name the installation's, which is also that of its StatefulSet
 * @param host what the ports bind to
 * @param topicNamespaces where resources count, its own namespace among them; empty for everywhere
 * @param zoneLabel the label of a node that names its zone; empty to do without zones
 * @param security empty if it is turned off
 */
public record OperatorSettings(
        String name,
        String namespace,
        String podName,
        InetAddress host,
        int peerPort,
        int httpPort,
        Set<String> topicNamespaces,
        long rebuildAfterMs,
        String zoneLabel,
        Tenants tenants,
        Optional<SecuritySettings> security) {
    private static final Pattern LABEL = Pattern.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?");

    /** Reads the settings, or throws an {@link IllegalArgumentException} that names the variable at fault. */
    public static OperatorSettings from(Map<String, String> environment) {
        String namespace = read(environment, "MILLRACE_NAMESPACE", "", OperatorSettings::label);
        boolean isSecure = read(environment, "MILLRACE_SECURITY", "true", OperatorSettings::truth);
        int partitions = read(environment, "MILLRACE_TENANT_PARTITIONS", "10000", OperatorSettings::count);
        return new OperatorSettings(
                read(environment, "MILLRACE_NAME", "millrace", OperatorSettings::label),
                namespace,
                read(environment, "MILLRACE_POD_NAME", "", Function.identity()),
                read(environment, "MILLRACE_HOST", "127.0.0.1", OperatorSettings::address),
                read(environment, "MILLRACE_PEER_PORT", "7071", OperatorSettings::port),
                read(environment, "MILLRACE_HTTP_PORT", "8080", OperatorSettings::port),
                read(environment, "MILLRACE_TOPIC_NAMESPACES", namespace, text -> namespaces(text, namespace)),
                read(
                        environment,
                        "MILLRACE_REBUILD_AFTER",
                        Durations.format(Controller.Settings.DEFAULTS.rebuildAfterMs()),
                        Durations::parseMs),
                environment
                        .getOrDefault("MILLRACE_ZONE_LABEL", "topology.kubernetes.io/zone")
                        .strip(),
                isSecure
                        ? read(
                                environment,
                                "MILLRACE_TENANTS",
                                "{}",
                                json -> Tenants.parse(namespace, json, partitions))
                        : Tenants.NONE,
                isSecure ? Optional.of(security(environment)) : Optional.empty());
    }

    private static SecuritySettings security(Map<String, String> environment) {
        SecuritySettings security = new SecuritySettings(
                environment.getOrDefault("MILLRACE_PEER_SECRET", "").strip(),
                environment.getOrDefault("MILLRACE_SERVER_SECRET", "").strip(),
                read(environment, "MILLRACE_SERVER_NAMES", "localhost", text -> List.of(text.split(",", -1))),
                read(environment, "MILLRACE_TOKEN_AUDIENCE", "millrace", Function.identity()),
                read(environment, "MILLRACE_AUTHORITY_LIFETIME", "1825d", OperatorSettings::lifetime),
                read(environment, "MILLRACE_CERTIFICATE_LIFETIME", "90d", OperatorSettings::lifetime),
                read(environment, "MILLRACE_AUTHORITY_NOTICE", "30d", OperatorSettings::duration));
        if (!security.peerSecret().isEmpty() && security.serverSecret().isEmpty()) {
            throw new IllegalArgumentException("MILLRACE_PEER_SECRET needs MILLRACE_SERVER_SECRET too");
        }
        return security;
    }

    public String leaseName() {
        return name + "-operator";
    }

    public String headName() {
        return name + "-metadata";
    }

    /** The labels of one part of this installation, such as {@code broker}. */
    public Map<String, String> labels(String component) {
        return Map.of(
                "app.kubernetes.io/name", "millrace",
                "app.kubernetes.io/instance", name,
                "app.kubernetes.io/component", component);
    }

    private static <T> T read(
            Map<String, String> environment, String variable, String fallback, Function<String, T> parse) {
        String given = environment.getOrDefault(variable, "").strip();
        String text = given.isEmpty() ? fallback : given;
        if (text.isEmpty()) {
            throw new IllegalArgumentException(variable + " must be set");
        }
        try {
            return parse.apply(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(variable + ": " + e.getMessage(), e);
        }
    }

    private static String label(String text) {
        if (!LABEL.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    Text.quote(text) + " is not a Kubernetes name (up to 63 lower-case letters, digits and '-')");
        }
        return text;
    }

    private static InetAddress address(String text) {
        try {
            return InetAddress.ofLiteral(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(Text.quote(text) + " is not an IP address", e);
        }
    }

    private static int port(String text) {
        int port = text.matches("[0-9]{1,5}") ? Integer.parseInt(text) : 0;
        if (port < 1 || port > 65_535) {
            throw new IllegalArgumentException(Text.quote(text) + " is not a number from 1 to 65535");
        }
        return port;
    }

    private static boolean truth(String text) {
        if (!text.equals("true") && !text.equals("false")) {
            throw new IllegalArgumentException(Text.quote(text) + " is neither true nor false");
        }
        return text.equals("true");
    }

    private static int count(String text) {
        if (!text.matches("[0-9]{1,9}")) {
            throw new IllegalArgumentException(Text.quote(text) + " is not a number from 0 to 999999999");
        }
        return Integer.parseInt(text);
    }

    private static Duration duration(String text) {
        return Duration.ofMillis(Durations.parseMs(text));
    }

    /** A kubelet may take two minutes to hand a renewed certificate to its pod. */
    private static Duration lifetime(String text) {
        Duration lifetime = duration(text);
        if (lifetime.toHours() < 1 || lifetime.toDays() > 36_500) {
            throw new IllegalArgumentException(Text.quote(text) + " is not from 1h to 36500d");
        }
        return lifetime;
    }

    private static Set<String> namespaces(String list, String own) {
        if (list.equals("*")) {
            return Set.of();
        }
        Set<String> namespaces = new TreeSet<>(Set.of(own));
        for (String namespace : list.split(",", -1)) {
            namespaces.add(label(namespace.strip()));
        }
        return Set.copyOf(namespaces);
    }
}
