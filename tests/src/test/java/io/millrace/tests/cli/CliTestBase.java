package io.millrace.tests.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.client.Admin;
import io.millrace.client.MillraceClient;
import io.millrace.tests.Command;
import io.millrace.tests.CommandResult;
import io.millrace.tests.RunningCommand;
import io.millrace.tests.ServerProcess;
import io.millrace.v1.PartitionDescription;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** One server for a class of tests. Each process costs a second, so what is not under test goes through the client. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class CliTestBase {
    ServerProcess server;
    MillraceClient client;
    Admin admin;

    @BeforeAll
    void startServer() {
        server = ServerProcess.start();
        client = MillraceClient.connect(server.address());
        admin = client.admin();
    }

    @AfterAll
    void stopServer() {
        client.close();
        server.close();
    }

    /** Returns the command whose arguments are the words of {@code line}. */
    Command millrace(String line) {
        return server.millrace((Object[]) line.split(" ", -1));
    }

    void createTopic(String name, int partitions) {
        admin.createTopic(name, TopicSpec.newBuilder().setPartitions(partitions).build());
    }

    long recordsIn(String topic) {
        return admin.describeTopic(topic).getPartitionsList().stream()
                .mapToLong(PartitionDescription::getHighWatermark)
                .sum();
    }

    /** Returns the stdout of a command that must succeed without a word on stderr. */
    static String output(Command command) {
        CommandResult result = command.run().succeeded();
        assertThat(result.stderr()).isEmpty();
        return result.stdout();
    }

    /** Returns the one line on stderr of a command that must fail with this code. */
    static String error(int exitCode, CommandResult result) {
        assertThat(result.exitCode()).as("%s", result).isEqualTo(exitCode);
        assertThat(result.stderr()).startsWith("error: ").hasLineCount(1);
        return result.stderr().strip();
    }

    static void type(RunningCommand command, String text) throws IOException {
        command.stdin().write(text.getBytes(UTF_8));
        command.stdin().flush();
    }

    static JsonNode json(String text) {
        try {
            return new ObjectMapper().readTree(text);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }
}
