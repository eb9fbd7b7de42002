package io.millrace.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** A real {@code bin/millrace server} on ports and a data directory of its own, which it keeps across restarts. */
public final class ServerProcess implements AutoCloseable {
    /** A JVM option. With fewer cores a broker has one thread for its partitions and one for peers, which hides races. */
    public static final String FOUR_CORES = "-XX:ActiveProcessorCount=4";

    private static final List<ServerProcess> RECENT = new CopyOnWriteArrayList<>();

    private final String host;
    private final int grpcPort = FreePorts.next();
    private final int peerPort = FreePorts.next();
    private final int httpPort = FreePorts.next();
    private final int kafkaPort = FreePorts.next();
    private final int registryPort = FreePorts.next();
    private final Path data;
    private final boolean ownsData;
    private final List<Object> launcher;
    private final List<Object> flags;
    private String javaOptions;
    private final Map<String, String> environment = new ConcurrentHashMap<>();
    private final List<RunningCommand> runs = new CopyOnWriteArrayList<>();
    private volatile boolean closed;

    private ServerProcess(Builder builder) {
        host = builder.host;
        ownsData = builder.data == null;
        data = builder.data == null ? Scratch.directory("data") : builder.data;
        launcher = builder.launcher;
        flags = List.copyOf(builder.flags);
        javaOptions = builder.javaOptions;
        RECENT.add(this);
    }

    /** Starts a server with default settings, and waits until it is ready. */
    public static ServerProcess start() {
        return builder().start();
    }

    /** Returns a builder for a server with other settings. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns {@code HOST:PORT} of the gRPC API. */
    public String address() {
        return host + ":" + grpcPort;
    }

    /** Returns {@code HOST:PORT} of the Kafka door. */
    public String kafkaAddress() {
        return host + ":" + kafkaPort;
    }

    /** Returns the port of the Kafka door. */
    public int kafkaPort() {
        return kafkaPort;
    }

    /** Returns {@code HOST:PORT} of the schema registry. */
    public String registryAddress() {
        return host + ":" + registryPort;
    }

    /** Returns the URL of the schema registry of a server without TLS. */
    public String registryUrl() {
        return "http://" + registryAddress();
    }

    /** Returns the address that every port is bound to. */
    public String host() {
        return host;
    }

    /** Returns the port of the gRPC API. */
    public int grpcPort() {
        return grpcPort;
    }

    /** Returns the port for peers and the controller. */
    public int peerPort() {
        return peerPort;
    }

    /** Returns the port of health checks and metrics. */
    public int httpPort() {
        return httpPort;
    }

    /** Returns the data directory. */
    public Path dataDirectory() {
        return data;
    }

    /** Returns the name of the data directory, which in a {@link Cluster} says which server this is. */
    public String name() {
        return String.valueOf(data.getFileName());
    }

    /** Returns the id of the latest process. */
    public long pid() {
        return runs.getLast().pid();
    }

    /** Returns whether a process runs, frozen or not. */
    public boolean isAlive() {
        return !runs.isEmpty() && runs.getLast().isAlive();
    }

    /** Returns {@code bin/millrace} with these arguments, aimed at this server through MILLRACE_SERVER. */
    public Command millrace(Object... arguments) {
        return Command.millrace(arguments).env("MILLRACE_SERVER", address());
    }

    /** Returns the body of a GET of {@code path} on the HTTP port, and fails unless it succeeds. */
    public String httpGet(String path) {
        try {
            URLConnection connection =
                    URI.create("http://" + host + ":" + httpPort + path).toURL().openConnection(Proxy.NO_PROXY);
            connection.setReadTimeout(30_000);
            connection.setRequestProperty("Accept", "*/*");
            try (InputStream body = connection.getInputStream()) {
                return new String(body.readAllBytes(), UTF_8);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the sum of a metric over its labels, and fails if the server has no such metric. */
    public double metric(String name) {
        return httpGet("/q/metrics")
                .lines()
                .filter(line -> line.startsWith(name + " ") || line.startsWith(name + "{"))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .reduce(Double::sum)
                .orElseThrow(() -> new AssertionError("The server on " + address() + " has no metric " + name));
    }

    /** Sets environment variables for the processes that are started from now on. */
    public void setEnvironment(Map<String, String> variables) {
        environment.putAll(variables);
    }

    /** Adds an option for the JVMs that are started from now on. */
    public void addJavaOption(String option) {
        javaOptions += " " + option;
    }

    /** Returns the command that starts this server, for a test that expects it to refuse. */
    public Command command() {
        Command command = Command.of(launcher.toArray()).env(StartCaches.VARIABLE, StartCaches.setting());
        environment.forEach(command::env);
        return command.args("server", "--host", host, "--data", data)
                .args("--grpc-port", grpcPort, "--peer-port", peerPort, "--http-port", httpPort)
                .args(flags.contains("--kafka-port") ? new Object[0] : new Object[] {"--kafka-port", kafkaPort})
                .args("--registry-port", registryPort)
                .args(flags.toArray())
                .env("MILLRACE_JAVA_OPTS", javaOptions);
    }

    /** Starts a process without waiting for it, so that several servers can start together. */
    public void launch() {
        if (isAlive()) {
            throw new IllegalStateException("The server on " + address() + " runs already");
        }
        runs.add(command().start());
    }

    /** Waits until the latest process serves, and fails with its log if it ends first. */
    public void awaitReady() {
        RunningCommand run = runs.getLast();
        run.awaitCondition("the server to be ready", () -> run.stderr().contains("is ready on"));
    }

    /** Waits for the port of health checks and metrics, which opens a moment after the others. */
    public void awaitHttp() {
        runs.getLast().awaitCondition("the HTTP port", () -> {
            try {
                return !httpGet("/q/health/live").isEmpty();
            } catch (UncheckedIOException _) {
                return false;
            }
        });
    }

    /** Stops the server cleanly if it runs, starts it again, and waits until it is ready. */
    public void restart() {
        if (isAlive()) {
            stop();
        }
        launch();
        awaitReady();
    }

    /** Sends SIGTERM and waits for the process to end. */
    public CommandResult stop() {
        return runs.getLast().stop();
    }

    /** Sends SIGKILL and waits for the process to end. */
    public void kill() {
        runs.getLast().close();
    }

    /** Sends SIGSTOP: connections stay open, and nothing answers. */
    public void freeze() {
        runs.getLast().signal("STOP");
    }

    /** Sends SIGCONT. */
    public void thaw() {
        runs.getLast().signal("CONT");
    }

    /** Returns what every process of this server has logged, oldest first. */
    public String log() {
        return String.join("", runs.stream().map(RunningCommand::stderr).toList());
    }

    /** Kills the server, and deletes its data unless the directory was given to it. */
    @Override
    public void close() {
        closed = true;
        runs.forEach(RunningCommand::close);
        if (ownsData) {
            Scratch.delete(data);
        }
    }

    /** Returns the end of the log of each server that has been open since {@link #forgetClosed()}. */
    static List<String> recentLogs() {
        return RECENT.stream()
                .map(server -> "--- log of the server on " + server.address() + "\n" + CommandResult.tail(server.log()))
                .toList();
    }

    static void forgetClosed() {
        RECENT.removeIf(server -> server.closed);
    }

    /** The settings of a server. */
    public static final class Builder {
        private String host = "127.0.0.1";
        private @Nullable Path data;
        private List<Object> launcher = List.of(Checkout.launcher());
        private final List<Object> flags = new ArrayList<>();
        // Few servers of a test live long enough for the optimising compiler to pay for itself.
        private String javaOptions = "-XX:TieredStopAtLevel=1 " + FOUR_CORES;

        private Builder() {}

        /** Sets the loopback address to bind. */
        public Builder host(String host) {
            this.host = host;
            return this;
        }

        /** Sets the data directory, which then outlives the server. */
        public Builder data(Path data) {
            this.data = data;
            return this;
        }

        /** Sets the words that stand for {@code bin/millrace}: another copy, or a wrapper that ends in exec. */
        public Builder launcher(Object... words) {
            launcher = List.of(words);
            return this;
        }

        /** Adds server flags. */
        public Builder flags(Object... more) {
            flags.addAll(Arrays.asList(more));
            return this;
        }

        /** Sets MILLRACE_JAVA_OPTS. */
        public Builder javaOptions(String javaOptions) {
            this.javaOptions = javaOptions;
            return this;
        }

        /** Returns a server that has not been started. */
        public ServerProcess build() {
            return new ServerProcess(this);
        }

        /** Starts the server, and waits until it is ready. */
        public ServerProcess start() {
            ServerProcess server = build();
            server.restart();
            return server;
        }
    }
}
