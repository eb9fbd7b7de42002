package io.millrace.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.RunningCommand;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** One story, because each part leaves the server in the state that the next needs. */
class ServerOutageIT extends CliTestBase {
    @Test
    void commandsOutlastARestartAndTellTheTruthWhenTheyGiveUp() throws IOException {
        createTopic("t", 1);
        try (RunningCommand consume = millrace("consume t").start()) {
            try (RunningCommand produce = millrace("produce t").start()) {
                type(produce, "1\n");
                consume.awaitCondition("line 1", () -> consume.stdout().equals("1\n"));
                server.kill();
                type(produce, "2\n");
                produce.closeStdin();

                assertThat(error(1, millrace("topic list").run()))
                        .contains("cannot reach Millrace at " + server.address(), "millrace server");

                server.restart();
                assertThat(produce.await().succeeded().stdout()).startsWith("2 records");
                consume.awaitCondition("line 2", () -> consume.stdout().equals("1\n2\n"));
            }
            try (RunningCommand produce =
                    millrace("produce t --retry-timeout 3s").start()) {
                type(produce, "3\n");
                consume.awaitCondition("line 3", () -> consume.stdout().equals("1\n2\n3\n"));
                type(produce, "4\n");
                consume.awaitCondition("line 4", () -> consume.stdout().equals("1\n2\n3\n4\n"));
                server.freeze();
                type(produce, "5\n");

                // The freeze may also catch the acknowledgement of the line before, so either line is a true answer.
                assertThat(error(1, produce.await()))
                        .containsPattern("line (3 may .* 2 records were|2 may .* 1 record was) written before it");
            } finally {
                server.thaw();
            }
        }
    }
}
