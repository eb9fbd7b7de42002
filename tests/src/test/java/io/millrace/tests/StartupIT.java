package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What stops a server from starting says so in one line, and harms nothing. */
class StartupIT {
    @Test
    void aSecondServerOnOneDirectory() {
        Path data = SharedServer.process().dataDirectory();

        try (ServerProcess second = ServerProcess.builder().data(data).build()) {
            assertThat(refusal(second.command(), 1)).contains(data.toString()).containsPattern("(?i)another|in use");
        }

        Stubs stubs = SharedServer.stubs();
        assertThat(stubs.produce(stubs.newTopic(), "unharmed").getPositionsCount())
                .isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"grpc", "http"})
    void aPortInUse(String which) throws IOException {
        try (ServerProcess server = ServerProcess.builder().build();
                var taken = new ServerSocket(
                        which.equals("grpc") ? server.grpcPort() : server.httpPort(),
                        1,
                        InetAddress.getLoopbackAddress())) {
            assertThat(refusal(server.command(), 1))
                    .contains(String.valueOf(taken.getLocalPort()), "--" + which + "-port");
        }
    }

    @Test
    void dataOfANewerFormat() throws IOException {
        try (ServerProcess server = ServerProcess.start()) {
            server.stop();
            Path identity = server.dataDirectory().resolve("identity");
            String newer = Files.readString(identity).replace("format=1", "format=99");
            Files.writeString(identity, newer);

            assertThat(refusal(server.command(), 1)).contains("format", "99");

            assertThat(identity).hasContent(newer);
        }
    }

    @Test
    void aFileWhereTheDataDirectoryShouldBe() throws IOException {
        Path file = Files.writeString(Scratch.directory("file").resolve("data"), "mine");

        try (ServerProcess server = ServerProcess.builder().data(file).build()) {
            assertThat(refusal(server.command(), 1)).contains(file.toString());
        }

        assertThat(file).hasContent("mine");
    }

    @Test
    void aBadFlag() {
        try (ServerProcess server =
                ServerProcess.builder().flags("--disk-reserve", "plenty").build()) {
            assertThat(refusal(server.command(), 2)).contains("--disk-reserve", "plenty");
        }
    }

    private static String refusal(Command command, int exitCode) {
        CommandResult result = command.run();
        assertThat(result.exitCode()).as("%s", result).isEqualTo(exitCode);
        assertThat(result.stdout()).isEmpty();
        assertThat(result.stderr()).hasLineCount(1).doesNotContain("Exception");
        return result.stderr();
    }
}
