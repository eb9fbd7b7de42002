package io.millrace.broker.training;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import io.millrace.broker.kafka.rehearsal.KafkaRehearsal;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.net.URLConnection;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * {@code millrace train}. Two brokers and the command line do a little of everything, and their JVMs write down the
 * classes that they have used as they end.
 */
public final class Training {
    /** The command line's rehearsal creates it. */
    private static final String TOPIC = "rehearsal";

    /** Another program can take a port between its choice and the server's start. */
    private static final Pattern PORT_TAKEN =
            Pattern.compile("cannot listen|already in use|already bound|Failed to bind");

    private static final int ATTEMPTS = 3;
    private static final int TIMEOUT_MS = 60_000;

    private Training() {}

    /** Takes the components of {@link CacheFiles}, and then those of {@link Installation}. */
    public static void main(String[] args) throws InterruptedException {
        var caches = new CacheFiles(Path.of(args[0]).toAbsolutePath(), args[1]);
        try {
            train(caches, new Installation(Path.of(args[2]), Path.of(args[3]), Path.of(args[4]), Path.of(args[5])));
        } catch (IOException | GeneralSecurityException e) {
            System.err.println("millrace: training failed, and Millrace works without it: " + e);
            System.exit(1);
        }
        System.out.println("The start caches in " + caches.directory() + " fit this build and this Java.");
    }

    private static void train(CacheFiles caches, Installation installation)
            throws IOException, GeneralSecurityException, InterruptedException {
        try (FileChannel lock = FileChannel.open(caches.directory().resolve(".millrace-lock"), CREATE, WRITE);
                var _ = lock.lock()) {
            // Another training may have ended while this one waited.
            if (caches.areComplete()) {
                return;
            }
            System.err.println("millrace: training on loopback, which takes up to a minute");
            for (int attempt = 1; ; attempt++) {
                try (Stage stage = new Stage(installation, caches.directory())) {
                    rehearse(stage);
                    caches.replaceWith(stage::cacheOf, stage.directory());
                    return;
                } catch (IOException e) {
                    if (attempt == ATTEMPTS || !PORT_TAKEN.matcher(e.toString()).find()) {
                        throw e;
                    }
                }
            }
        }
    }

    private static void rehearse(Stage stage) throws IOException, GeneralSecurityException, InterruptedException {
        Secrets secrets = new Secrets(stage.directory());
        List<Ports> ports = Ports.free(2);
        Ports own = ports.getFirst();
        Stage.Actor recorded = stage.record("server", own.flags(secrets.serverFlags(), "--data=0"), Map.of());
        Stage.Actor peer = stage.start(
                "peer",
                ports.getLast()
                        .flags(secrets.serverFlags(), "--data=1", "--id=1", "--controller=" + own.peerAddress()));
        recorded.awaitReady();
        peer.awaitReady();

        Stage.Actor cli = stage.record("cli", List.of("train", "--rehearse"), secrets.clientVariables(own.address()));
        cli.awaitOutput("rehearsed");
        StubRehearsal.run(own.address(), secrets.channelCredentials(), TOPIC);
        try (Socket socket = secrets.clientContext()
                .getSocketFactory()
                .createSocket(InetAddress.ofLiteral(Ports.HOST), own.kafka())) {
            socket.setSoTimeout(TIMEOUT_MS);
            new KafkaRehearsal(socket).run(TOPIC, 0);
        }
        for (String path : List.of("health/live", "health/ready", "metrics")) {
            get(URI.create("http://" + Ports.HOST + ":" + own.http() + "/q/" + path));
        }

        peer.stop();
        recorded.stop();
        stage.record("help", List.of("--help"), Map.of()).awaitEnd();
        cli.awaitEnd();
        recorded.awaitEnd();
    }

    private static void get(URI address) throws IOException {
        URLConnection connection = address.toURL().openConnection(Proxy.NO_PROXY);
        connection.setReadTimeout(TIMEOUT_MS);
        connection.setRequestProperty("Accept", "*/*");
        try (InputStream body = connection.getInputStream()) {
            body.readAllBytes();
        }
    }
}
