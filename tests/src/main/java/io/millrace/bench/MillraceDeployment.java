package io.millrace.bench;

import io.millrace.tests.ServerProcess;
import java.nio.file.Path;
import java.util.List;

/** One Millrace broker with its controller, as {@code bin/millrace server} starts it. */
final class MillraceDeployment implements Deployment {
    private final ServerProcess server;
    private final String address;

    MillraceDeployment(List<String> javaOptions) {
        this(ServerProcess.builder().javaOptions(String.join(" ", javaOptions)).build());
    }

    MillraceDeployment(ServerProcess server) {
        this(server, server.address());
    }

    private MillraceDeployment(ServerProcess server, String address) {
        this.server = server;
        this.address = address;
    }

    /** Returns the same broker, with its Kafka door as its address. */
    MillraceDeployment atKafkaDoor() {
        return new MillraceDeployment(server, server.kafkaAddress());
    }

    @Override
    public void launch() {
        server.launch();
    }

    @Override
    public void awaitReady() {
        server.awaitReady();
    }

    @Override
    public String address() {
        return address;
    }

    @Override
    public List<Long> pids() {
        return List.of(server.pid());
    }

    @Override
    public List<Path> dataDirectories() {
        return List.of(server.dataDirectory());
    }

    @Override
    public void stop() {
        server.stop();
    }

    @Override
    public void close() {
        server.close();
    }
}
