package io.millrace.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A large text file goes through the command line and comes back identical. */
class LargeFileIT {
    private static final long SIZE = 100L << 20;

    @Test
    void beforeAndAfterAKill() throws IOException {
        Path directory = Scratch.directory("large");
        Path input = writeText(directory.resolve("input.txt"));
        Path output = directory.resolve("output.txt");

        try (ServerProcess server = ServerProcess.start()) {
            server.millrace("topic", "create", "text").run().succeeded();
            server.millrace("produce", "text", "--raw", "--file", input).run().succeeded();

            server.millrace("consume", "text", "--until-end")
                    .stdoutTo(output)
                    .run()
                    .succeeded();
            assertThat(Files.mismatch(input, output))
                    .as("the first byte that differs")
                    .isEqualTo(-1);

            server.kill();
            server.restart();

            server.millrace("consume", "text", "--until-end")
                    .stdoutTo(output)
                    .run()
                    .succeeded();
            assertThat(Files.mismatch(input, output))
                    .as("the first byte that differs after the kill")
                    .isEqualTo(-1);
        } finally {
            Scratch.delete(directory);
        }
    }

    /** Repeats this project's sources and generated sources, numbering each copy so that a swap would show. */
    private static Path writeText(Path file) throws IOException {
        var sources = new ByteArrayOutputStream();
        for (String tree : List.of("proto/target/generated-sources", "client/src", "broker-service/src")) {
            try (Stream<Path> paths = Files.walk(Checkout.root().resolve(tree))) {
                for (Path path : paths.filter(each -> each.toString().endsWith(".java"))
                        .sorted()
                        .toList()) {
                    Files.copy(path, sources);
                }
            }
        }
        assertThat(sources.size()).isGreaterThan(1 << 20);
        try (OutputStream text = Files.newOutputStream(file)) {
            for (int copy = 0; (long) copy * sources.size() < SIZE; copy++) {
                text.write(("\uFEFFcopy " + copy + ", größer 🌊\r\n\n").getBytes(UTF_8));
                sources.writeTo(text);
            }
        }
        return file;
    }
}
