package io.millrace.tests.cli;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.batch.KeyPartitioner;
import io.millrace.client.ProducerRecord;
import io.millrace.tests.Checkout;
import io.millrace.tests.Command;
import io.millrace.tests.CommandResult;
import io.millrace.tests.RunningCommand;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecordCommandsIT extends CliTestBase {
    /** Runs a command with a terminal as its stdout and stderr, and prints what the terminal gets. */
    private static final String ON_TERMINAL = """
            import contextlib, os, pty, subprocess, sys
            screen, terminal = pty.openpty()
            command = subprocess.Popen(sys.argv[1:], stdout=terminal, stderr=terminal)
            os.close(terminal)
            with contextlib.suppress(OSError):
                while shown := os.read(screen, 4096):
                    os.write(1, shown)
            sys.exit(command.wait())
            """;

    @Test
    void rawBytesComeBackAsTheyWere(@TempDir Path directory) throws IOException {
        byte[] bytes = new byte[300_000];
        new Random(1).nextBytes(bytes);
        byte[] head = "\uFEFFa\r\n\n\n".getBytes(UTF_8);
        System.arraycopy(head, 0, bytes, 0, head.length);
        bytes[bytes.length - 1] = '\n';
        Path file = Files.write(directory.resolve("naïve file"), bytes);
        createTopic("raw", 1);

        output(millrace("produce raw --raw --compression zstd --file").args(file));

        assertThat(millrace("consume raw --until-end").run().succeeded().stdoutBytes())
                .isEqualTo(bytes);
    }

    @Test
    void aFileFromWindowsBecomesCleanKeyedRecords() {
        createTopic("keyed", 5);
        String file = "\uFEFF{\"user\":{\"id\":\"é\"}}\r\n\r\n{\"user\":{\"id\":7}}";

        assertThat(output(millrace("produce keyed --key-field user.id --header a=1=2 --header a=")
                        .stdin(file.getBytes(UTF_16LE))))
                .matches("2 records \\(\\d+ B\\) written to keyed; 1 blank line skipped\n");

        List<JsonNode> records = output(millrace("consume keyed --until-end -o json"))
                .lines()
                .map(CliTestBase::json)
                .toList();
        assertThat(records)
                .map(record ->
                        record.get("key").asText() + " " + record.get("value").asText())
                .containsExactlyInAnyOrder("é {\"user\":{\"id\":\"é\"}}", "7 {\"user\":{\"id\":7}}");
        assertThat(records).allSatisfy(record -> {
            assertThat(record.get("partition").asInt())
                    .isEqualTo(
                            KeyPartitioner.partition(record.get("key").asText().getBytes(UTF_8), 5));
            assertThat(record.get("headers").findValuesAsText("value")).containsExactly("1=2", "");
        });
    }

    @Test
    void aBadLineIsNamedWithATrueCount() {
        createTopic("bad", 4);
        String good = numbered("%d:value\n", 20_000);

        assertThat(error(
                        2,
                        millrace("produce bad --key-separator :")
                                .stdin(good + "\nno key\n" + good)
                                .run()))
                .isEqualTo("error: line 20002 was not written: it lacks the key separator \":\"; 20000 records were"
                        + " written before it, and none after it");
        assertThat(recordsIn("bad")).isEqualTo(20_000);
    }

    @Test
    void aRecordThatJustFailsToFitStopsNoEarlierOne() {
        admin.createTopic("small", TopicSpec.newBuilder().setMaxBatchBytes(1024).build());

        CommandResult result = millrace("produce small -o json")
                .stdin("a\nb\n" + "x".repeat(1_000) + "\nc\n")
                .run();

        assertThat(error(2, result)).contains("line 3 ", "maxBatchBytes", "2 records were written before it");
        assertThat(json(result.stdout()).at("/failure/line").asInt()).isEqualTo(3);
        assertThat(recordsIn("small")).isEqualTo(2);
    }

    @Test
    void linesFlowAsTheyAreTypedAndASignalGetsAReport() throws IOException {
        createTopic("live", 1);
        try (RunningCommand consume = millrace("consume live").start();
                RunningCommand produce = millrace("produce live").start()) {
            type(produce, "1\n");
            consume.awaitCondition("the first line", () -> consume.stdout().equals("1\n"));
            type(produce, "2\n");
            consume.awaitCondition("the second line", () -> consume.stdout().equals("1\n2\n"));

            assertThat(error(143, produce.stop())).contains("line 3 ", "interrupted", "2 records were written");
            assertThat(consume.stop().stderr()).isEmpty();
        }
    }

    @Test
    void aTopicThatIsDeletedEndsItsProducerAndConsumer() throws IOException {
        createTopic("doomed", 1);
        try (RunningCommand consume = millrace("consume doomed").start();
                RunningCommand produce = millrace("produce doomed").start()) {
            type(produce, "1\n");
            consume.awaitCondition("the first line", () -> consume.stdout().equals("1\n"));
            admin.deleteTopic("doomed");
            type(produce, "2\n");

            assertThat(error(1, produce.await())).contains("line 2 was not written", "1 record was written before it");
            assertThat(error(1, consume.await())).contains("doomed");
        }
    }

    @Test
    void consumeStartsAndStopsWhereItIsTold() {
        createTopic("timed", 2);
        try (var producer = client.producer()) {
            for (int day = 0; day < 6; day++) {
                producer.send(ProducerRecord.of("timed", null, ("day " + day).getBytes(UTF_8))
                                .withPartition(day % 2)
                                .withTimestamp(Duration.ofDays(day).toMillis()))
                        .join();
            }
        }

        assertThat(output(millrace("consume timed --from 1970-01-02T00:00:00Z --until 1970-01-05T00:00:00Z"))
                        .lines())
                .containsExactlyInAnyOrder("day 1", "day 2", "day 3");
        assertThat(output(millrace("consume timed --partition 1 --from 1 --max 1 --print partition,offset,timestamp")))
                .isEqualTo("1\t1\t1970-01-04T00:00:00.000Z\tday 3\n");
        assertThat(output(millrace("consume timed --from 1h --until-end"))).isEmpty();
        assertThat(output(millrace("consume timed --from latest --until-end"))).isEmpty();
        assertThat(error(1, millrace("consume timed --from 4").run())).contains("offset 4", "0", "3");
    }

    @Test
    void aClosedPipeEndsEvenAnIdleConsumerQuietly() {
        createTopic("piped", 1);
        output(millrace("produce piped").stdin("first\nsecond\n"));

        assertThat(output(Command.of(
                                "bash", "-c", "set -o pipefail; \"$0\" consume piped | head -n 1", Checkout.launcher())
                        .env("MILLRACE_SERVER", server.address())))
                .isEqualTo("first\n");
    }

    @Test
    void aTerminalGetsProgressAndEscapes() throws IOException {
        createTopic("shown", 1);
        try (RunningCommand produce = onTerminal("produce shown").start()) {
            type(produce, "\033[2J\n");
            produce.awaitCondition("progress", () -> produce.stdout().contains("\r1 record  4 B"));
            produce.closeStdin();

            assertThat(produce.await().succeeded().stdout()).endsWith("\r\033[K1 record (4 B) written to shown\r\n");
        }
        assertThat(output(onTerminal("consume shown --until-end"))).isEqualTo("\\u001b[2J\r\n");
    }

    @Test
    void anUnknownTopicIsRefusedBeforeAnyInputIsRead() {
        createTopic("payments", 1);
        try (RunningCommand produce = millrace("produce paymnets").start()) {
            assertThat(error(1, produce.await())).contains("paymnets");
        }
    }

    private Command onTerminal(String line) {
        return Command.of(Checkout.tool("test/bin/python"), "-c", ON_TERMINAL, Checkout.launcher())
                .args((Object[]) line.split(" ", -1))
                .env("MILLRACE_SERVER", server.address())
                .env("TERM", "xterm");
    }

    private static String numbered(String format, int lines) {
        return IntStream.range(0, lines).mapToObj(format::formatted).collect(Collectors.joining());
    }
}
