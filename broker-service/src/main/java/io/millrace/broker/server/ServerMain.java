package io.millrace.broker.server;

import io.millrace.api.Text;
import io.millrace.base.SystemDisk;
import io.millrace.broker.volume.Volume;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.annotations.QuarkusMain;
import java.io.IOException;
import java.net.InetAddress;
import java.security.SecureRandom;
import java.security.Security;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine;

/** {@code millrace server}. The node starts beside Quarkus, since neither needs the other until calls arrive. */
@QuarkusMain
public final class ServerMain {
    private static final CompletableFuture<Node> NODE = new CompletableFuture<>();

    private ServerMain() {}

    public static void main(String[] args) {
        // A name's addresses change with its pods, and Java would keep the old ones for half a minute.
        Security.setProperty("networkaddress.cache.ttl", "1");
        Security.setProperty("networkaddress.cache.negative.ttl", "1");
        // Quarkus would take settings from .env and config/ in this directory, and has no switch for that. Relative
        // paths are unaffected, since Java resolves them against the value that it started with.
        System.setProperty("user.dir", "/dev/null");
        NetworkMemory.limitArenas();
        Thread.ofPlatform()
                .name("millrace-prepare")
                .daemon()
                .uncaughtExceptionHandler((_, e) -> Fatal.crash(e))
                .start(ServerMain::prepareQuarkus);
        ServerOptions options = parse(args);
        try {
            Volume volume = Volume.open(
                    new SystemDisk(),
                    options.data.toAbsolutePath().normalize(),
                    options.brokerId(),
                    new SecureRandom());
            InetAddress host = Ports.check(options);
            Thread.ofPlatform()
                    .name("millrace-start")
                    .uncaughtExceptionHandler((_, e) -> Fatal.crash(e))
                    .start(() -> startNode(options, host, volume));
            System.setProperty("quarkus.grpc.server.host", host.getHostAddress());
            System.setProperty("quarkus.grpc.server.port", Integer.toString(options.grpcPort));
            if (!options.runsBroker()) {
                // Quarkus cannot leave gRPC out once it is built in, but this way it opens no port for it.
                System.setProperty("quarkus.grpc.server.use-separate-server", "false");
                System.setProperty("quarkus.grpc.server.enable-reflection-service", "false");
            }
            System.setProperty("quarkus.http.host", host.getHostAddress());
            System.setProperty("quarkus.http.port", Integer.toString(options.httpPort));
        } catch (IOException e) {
            Fatal.refuse(e);
        }
        Quarkus.run();
    }

    /** Waits until the node has been put together, which does not include recovering its logs. */
    static Node node() {
        return NODE.join();
    }

    /** Quarkus does all that needs no flag when this class is initialised, so that can go on while they are read. */
    private static void prepareQuarkus() {
        try {
            Class.forName("io.quarkus.runner.ApplicationImpl");
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void startNode(ServerOptions options, InetAddress host, Volume volume) {
        try {
            NODE.complete(new Node(options, host, volume));
        } catch (IOException e) {
            Fatal.refuse(e);
        }
    }

    private static ServerOptions parse(String[] args) {
        ServerOptions options = new ServerOptions();
        CommandLine command =
                new CommandLine(options).setCommandName("millrace server").setExpandAtFiles(false);
        try {
            command.parseArgs(args);
            options.conflict().filter(_ -> !options.help).ifPresent(problem -> {
                throw new CommandLine.ParameterException(command, problem);
            });
        } catch (CommandLine.ParameterException e) {
            System.err.println(
                    "millrace: " + Text.escape(String.valueOf(e.getMessage())) + "; see millrace server --help");
            System.exit(2);
        }
        if (options.help) {
            command.usage(System.out);
            System.exit(0);
        }
        return options;
    }
}
