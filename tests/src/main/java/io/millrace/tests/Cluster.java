package io.millrace.tests;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/**
 * Real processes that form a cluster: a controller and brokers, each on a loopback address of its own. Brokers have the
 * ids 0, 1 and so on, and each is alone in its rack.
 */
public final class Cluster implements AutoCloseable {
    /** JVM options that start quickly and leave the cores to the others, for wherever speed is not measured. */
    public static final String FRUGAL = "-Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 " + ServerProcess.FOUR_CORES;

    private static final String CONTROLLER_HOST = "127.0.0.2";
    private static final int FIRST_BROKER_HOST = 10;

    private final Path directory;
    private final String javaOptions;
    private final List<Object> commonFlags;
    private final ServerProcess controller;
    private final List<ServerProcess> brokers = new CopyOnWriteArrayList<>();

    /**
     * Prepares a cluster whose data lies under {@code directory} and outlives it. Nothing is started.
     *
     * @param commonFlags for every process, such as {@link Security#flags}
     */
    public Cluster(int brokers, Path directory, String javaOptions, Object... commonFlags) {
        this.commonFlags = List.of(commonFlags);
        this.directory = directory;
        this.javaOptions = javaOptions;
        controller = server("controller", CONTROLLER_HOST)
                .flags("--role", "controller")
                .build();
        for (int id = 0; id < brokers; id++) {
            addBroker();
        }
    }

    /** Starts a cluster of {@link #FRUGAL} processes in a temporary directory, and waits until all are ready. */
    public static Cluster start(int brokers, Object... commonFlags) {
        var cluster = new Cluster(brokers, Scratch.directory("cluster"), FRUGAL, commonFlags);
        cluster.launch();
        cluster.awaitReady();
        return cluster;
    }

    /** Returns the rack of the broker with this id. */
    public static String rackOf(int id) {
        return "rack-" + id;
    }

    /** Returns the process that holds the controller and no broker. */
    public ServerProcess controller() {
        return controller;
    }

    /** Returns the broker with this id. */
    public ServerProcess broker(int id) {
        return brokers.get(id);
    }

    /** Returns the brokers by id. */
    public List<ServerProcess> brokers() {
        return List.copyOf(brokers);
    }

    /** Returns the brokers' Kafka doors, as a client's {@code bootstrap.servers}. */
    public String kafkaAddresses() {
        return String.join(
                ",", brokers.stream().map(ServerProcess::kafkaAddress).toList());
    }

    /** Returns the brokers by id, and then the controller. */
    public List<ServerProcess> servers() {
        return Stream.concat(brokers.stream(), Stream.of(controller)).toList();
    }

    /** Returns a new broker with the next id and these further flags, which has not been started. */
    public ServerProcess addBroker(Object... flags) {
        int id = brokers.size();
        ServerProcess broker = server("broker-" + id, "127.0.0." + (FIRST_BROKER_HOST + id))
                .flags("--id", id, "--rack", rackOf(id))
                .flags("--controller", controller.host() + ":" + controller.peerPort())
                .flags(flags)
                .build();
        brokers.add(broker);
        return broker;
    }

    /** Starts every process that does not run, without waiting for any. */
    public void launch() {
        servers().reversed().stream().filter(server -> !server.isAlive()).forEach(ServerProcess::launch);
    }

    /** Waits until every process serves, and fails with the log of one that ends first. */
    public void awaitReady() {
        servers().reversed().forEach(ServerProcess::awaitReady);
    }

    /** Sends SIGKILL to every process before it waits for the first, so that none can react to another's end. */
    public void killAll() {
        List<ServerProcess> running =
                servers().reversed().stream().filter(ServerProcess::isAlive).toList();
        running.stream()
                .flatMap(server -> ProcessHandle.of(server.pid()).stream())
                .toList()
                .forEach(ProcessHandle::destroyForcibly);
        running.forEach(ServerProcess::kill);
    }

    @Override
    public void close() {
        killAll();
        servers().forEach(ServerProcess::close);
    }

    private ServerProcess.Builder server(String name, String host) {
        return ServerProcess.builder()
                .host(host)
                .data(directory.resolve(name))
                .javaOptions(javaOptions)
                .flags(commonFlags.toArray());
    }
}
