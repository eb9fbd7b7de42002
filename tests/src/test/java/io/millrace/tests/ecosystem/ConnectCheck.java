package io.millrace.tests.ecosystem;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.tests.Cluster;
import io.millrace.tests.FreePorts;
import io.millrace.tests.RunningCommand;
import io.millrace.tests.Scratch;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The example's pipeline, on two workers of which one is killed. */
class ConnectCheck {
    private final Path files = Scratch.directory("connect");
    private final List<String> written = new ArrayList<>();

    @Test
    void twoWorkersRunASourceAndASinkAndOneTakesOverBoth() throws IOException {
        append(500);
        try (Cluster cluster = Cluster.start(3);
                var clients = new Clients(cluster.kafkaAddresses());
                Worker one = start(cluster);
                Worker other = start(cluster)) {
            one.awaitReady();
            other.awaitReady();
            one.create("source.json");
            other.create("sink.json");
            awaitCopy(one);
            one.process.awaitCondition(
                    "a task on each worker",
                    () -> Stream.of("lines-in", "lines-out")
                            .map(one::runnerOf)
                            .toList()
                            .containsAll(List.of(one.id(), other.id())));

            boolean oneHasTheSource = one.runnerOf("lines-in").equals(one.id());
            Worker survivor = oneHasTheSource ? other : one;
            append(500);
            (oneHasTheSource ? one : other).close();
            append(500);
            awaitCopy(survivor);

            survivor.process.awaitCondition(
                    "both tasks on the survivor",
                    () -> Stream.of("lines-in", "lines-out")
                            .map(survivor::runnerOf)
                            .allMatch(survivor.id()::equals));
            try (Clients.Reader lines = clients.read("lines")) {
                survivor.process.awaitCondition(
                        "the last line", () -> lines.values().contains(written.getLast()));
                assertThat(lines.values()).isEqualTo(written);
            }
        }
    }

    private void append(int count) throws IOException {
        List<String> lines = IntStream.range(written.size(), written.size() + count)
                .mapToObj(number -> "line " + number)
                .toList();
        Files.write(files.resolve("lines-in.txt"), lines, CREATE, APPEND);
        written.addAll(lines);
    }

    /** A sink may repeat what it had not committed. */
    private void awaitCopy(Worker worker) {
        Path copy = files.resolve("lines-out.txt");
        worker.process.awaitCondition(
                "the sink's file",
                () -> Files.exists(copy) && Programs.read(copy).contains(written.getLast() + "\n"));
        assertThat(Programs.read(copy).lines().distinct().toList()).isEqualTo(written);
    }

    private Worker start(Cluster cluster) throws IOException {
        String id = "127.0.0.1:" + FreePorts.next();
        Path settings = Programs.properties(
                "worker.properties", "bootstrap.servers=" + cluster.kafkaAddresses(), "listeners=http://" + id);
        return new Worker(
                id,
                Programs.java("connect")
                        .args("org.apache.kafka.connect.cli.ConnectDistributed", settings)
                        .in(files)
                        .start());
    }

    private record Worker(String id, RunningCommand process) implements AutoCloseable {
        void awaitReady() {
            process.awaitCondition(
                    "the worker to be ready", () -> !call(request("health")).isMissingNode());
        }

        /** A worker refuses while its group rebalances. */
        void create(String example) {
            var post = request("connectors")
                    .header("Content-Type", "application/json")
                    .POST(HttpRequest.BodyPublishers.ofString(Programs.example(example)));
            process.awaitCondition(
                    "the creation of " + example, () -> !call(post).isMissingNode());
        }

        /** Returns the worker on which the connector's task runs, or else nothing. */
        String runnerOf(String connector) {
            JsonNode task = call(request("connectors/" + connector + "/status")).at("/tasks/0");
            assertThat(task.path("trace").asText()).isEmpty();
            return task.path("state").asText().equals("RUNNING")
                    ? task.path("worker_id").asText()
                    : "";
        }

        @Override
        public void close() {
            process.close();
        }

        private HttpRequest.Builder request(String path) {
            return HttpRequest.newBuilder(URI.create("http://" + id + "/" + path))
                    .timeout(Duration.ofMinutes(2));
        }

        private static JsonNode call(HttpRequest.Builder request) {
            var json = new ObjectMapper();
            try (HttpClient http =
                    HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build()) {
                Thread.sleep(200);
                var response = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
                return response.statusCode() < 300 ? json.readTree(response.body()) : json.missingNode();
            } catch (IOException e) {
                return json.missingNode();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }
}
