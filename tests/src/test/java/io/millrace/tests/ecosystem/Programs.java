package io.millrace.tests.ecosystem;

import io.millrace.bench.KafkaDeployment;
import io.millrace.tests.Checkout;
import io.millrace.tests.Command;
import io.millrace.tests.Scratch;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Kafka's own programs, each in a JVM with the libraries that it was released with. */
public final class Programs {
    private Programs() {}

    /** Starts one node of Apache Kafka, and waits until it serves. */
    public static KafkaDeployment startKafka() {
        Checkout.tool("kafka/server.classpath");
        var kafka = new KafkaDeployment(1, List.of("-Xms128m", "-XX:TieredStopAtLevel=1"), """
                auto.create.topics.enable=false
                group.initial.rebalance.delay.ms=0
                offsets.topic.num.partitions=1
                offsets.topic.replication.factor=1
                transaction.abort.timed.out.transaction.cleanup.interval.ms=200
                transaction.state.log.num.partitions=1
                transaction.state.log.replication.factor=1
                transaction.state.log.min.isr=1
                """);
        kafka.launch();
        kafka.awaitReady();
        return kafka;
    }

    /** Returns a JVM with the libraries of a profile of tests/kafka-peer. */
    static Command java(String profile) {
        Path temporary = Scratch.directory("kafka-program");
        return Command.of(Path.of(System.getProperty("java.home"), "bin", "java"))
                .args("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=" + temporary)
                .args("--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow")
                .args("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
                .env(
                        "CLASSPATH",
                        read(Checkout.tool("kafka/" + profile + ".classpath")).strip())
                .timeout(Duration.ofSeconds(2 * Long.getLong("millrace.awaitSeconds", 90)));
    }

    /** Returns the text of a file in examples/kafka. */
    static String example(String name) {
        return read(Checkout.root().resolve("examples/kafka").resolve(name));
    }

    /** Writes an example's properties with more lines, which override its own. */
    static Path properties(String example, String... more) throws IOException {
        return Files.writeString(
                Scratch.directory("settings").resolve(example), example(example) + String.join("\n", more));
    }

    static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
