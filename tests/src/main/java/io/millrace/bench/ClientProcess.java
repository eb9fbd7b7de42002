package io.millrace.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.bench.load.ClientKind;
import io.millrace.bench.load.LoadMain;
import io.millrace.tests.RunningCommand;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;

/** A client in a JVM of its own, so that no case inherits another's heap or compiled code. */
final class ClientProcess implements AutoCloseable {
    private final RunningCommand process;
    private int orders;

    ClientProcess(ClientKind kind, Workload workload, List<String> javaOptions) {
        process = (kind == ClientKind.KAFKA ? Jvm.withKafka() : Jvm.withMillrace())
                .args("-Xms1g", "-Xmx1g")
                .args(javaOptions.toArray())
                .args(LoadMain.class.getName(), kind, workload.tuned(), workload.valueBytes())
                .start();
        order("ping");
    }

    /** Waits until the port is open, and creates the client. */
    void connect(String address) {
        order("connect " + address);
    }

    void createTopic(String topic, int replicas) {
        order("create " + topic + " " + replicas);
    }

    Duration produce(String topic, int records) {
        return order("produce " + topic + " " + records);
    }

    Duration consume(String topic, int records) {
        return order("consume " + topic + " " + records);
    }

    void purge(String topic) {
        order("purge " + topic);
    }

    void disconnect() {
        order("disconnect");
    }

    /** Lets the JVM end by itself, so that a profiler can write its results. */
    @Override
    public void close() {
        try (process) {
            process.closeStdin();
            process.await();
        }
    }

    private Duration order(String order) {
        try {
            process.stdin().write((order + "\n").getBytes(UTF_8));
            process.stdin().flush();
        } catch (IOException e) {
            throw new UncheckedIOException("The client has ended: " + process.stderr(), e);
        }
        orders++;
        process.awaitCondition("the client to " + order, () -> answers().size() == orders);
        return Duration.ofNanos(Long.parseLong(answers().getLast().substring(LoadMain.ANSWER.length())));
    }

    private List<String> answers() {
        String output = process.stdout();
        return output.substring(0, output.lastIndexOf('\n') + 1)
                .lines()
                .filter(line -> line.startsWith(LoadMain.ANSWER))
                .toList();
    }
}
