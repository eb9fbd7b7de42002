package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ClientThreadsIT {
    @Test
    void aServerWithEightCoresSharesItsClientsAmongFourThreadsAndLogsNoError() throws IOException {
        List<Socket> clients = new ArrayList<>();
        try (ServerProcess server = ServerProcess.builder()
                .javaOptions("-XX:TieredStopAtLevel=1 -XX:ActiveProcessorCount=8")
                .start()) {
            server.awaitHttp();
            Map<Path, Long> before = watched(server);

            for (int client = 0; client < 32; client++) {
                clients.add(new Socket(server.host(), server.grpcPort()));
            }

            Eventually.holds(() -> assertThat(watched(server).entrySet())
                    .filteredOn(selector -> selector.getValue() - before.getOrDefault(selector.getKey(), 0L) > 4)
                    .hasSize(4));
            assertThat(server.stop().stderr()).doesNotContain("ERROR", "Exception");
        } finally {
            for (Socket client : clients) {
                client.close();
            }
        }
    }

    /** Each network thread has a selector, whose entry in /proc has a line for each socket that it watches. */
    private static Map<Path, Long> watched(ServerProcess server) throws IOException {
        Map<Path, Long> sockets = new HashMap<>();
        try (Stream<Path> entries = Files.list(Path.of("/proc/" + server.pid() + "/fdinfo"))) {
            for (Path entry : entries.toList()) {
                try {
                    sockets.put(
                            entry,
                            Files.readString(entry)
                                    .lines()
                                    .filter(line -> line.startsWith("tfd:"))
                                    .count());
                } catch (NoSuchFileException _) {
                    // Closed since the listing.
                }
            }
        }
        return sockets;
    }
}
