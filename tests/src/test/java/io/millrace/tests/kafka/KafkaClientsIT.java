package io.millrace.tests.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.tests.Checkout;
import io.millrace.tests.Command;
import io.millrace.v1.FetchRequest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The same tour with each client that the docs name. */
class KafkaClientsIT {
    static final Path PYTHON_TOUR = Checkout.root().resolve("tests/src/test/python/librdkafka_tour.py");

    private static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    static final ClassLoader JAVA_3 = besideClient3();

    @ParameterizedTest
    @ValueSource(strings = {"4.4", "3.9", "librdkafka"})
    void everyCodecIsStoredAsSentAndReadAlikeAtBothDoors(String client) {
        String topic = KafkaDoor.topic(1);
        List<String> expected = CODECS.stream()
                .flatMap(codec -> IntStream.range(0, 100).mapToObj(i -> codec + " record " + i))
                .toList();

        assertThat(tour(client, "codecs", "classic", topic, "")).isEqualTo(expected);

        FetchRequest.Builder read = FetchRequest.newBuilder().setTopic(topic);
        assertThat(KafkaDoor.nativeBroker().fetch(read.build()).getRecordsList())
                .extracting(record -> record.getValue().toStringUtf8())
                .isEqualTo(expected);
        ByteBuffer stored = ByteBuffer.wrap(KafkaDoor.nativeBroker()
                .fetch(read.setPacked(true).build())
                .getBatches()
                .toByteArray());
        Set<Compression> codecs = EnumSet.noneOf(Compression.class);
        while (stored.hasRemaining()) {
            codecs.add(RecordBatch.take(stored).compression());
        }
        assertThat(codecs).containsExactlyInAnyOrder(Compression.values());
    }

    @ParameterizedTest
    @CsvSource({"4.4,classic", "4.4,consumer", "3.9,classic", "librdkafka,classic", "librdkafka,consumer"})
    void aGroupGoesOnFromItsCommits(String client, String protocol) {
        assertThat(tour(client, "group", protocol, KafkaDoor.topic(3), ""))
                .containsExactly("first 0", "first 1", "first 2", "second 0", "second 1", "second 2");
    }

    @ParameterizedTest
    @CsvSource({"4.4,classic", "4.4,consumer", "3.9,classic", "librdkafka,classic"})
    void recordsAndOffsetsCountOnlyIfTheirTransactionCommits(String client, String protocol) {
        assertThat(tour(client, "transactions", protocol, KafkaDoor.topic(1), KafkaDoor.topic(1)))
                .containsExactly(
                        "offset none",
                        "offset 1",
                        "read_committed [committed]",
                        "read_uncommitted [aborted, committed]");
    }

    @Test
    void kcatAndTheCommandLineReadEachOther() {
        String topic = KafkaDoor.topic(1);
        var broker = KafkaDoor.cluster().broker(0);
        broker.millrace("produce", topic).stdin("native\n").run().succeeded();
        kcat("-P", "-t", topic, "-z", "zstd").stdin("kcat\n").run().succeeded();

        assertThat(kcat("-C", "-t", topic, "-c", 2, "-f", "%o %s\\n")
                        .run()
                        .succeeded()
                        .stdout())
                .isEqualTo("0 native\n1 kcat\n");
        assertThat(kcat("-L", "-t", topic).run().succeeded().stdout())
                .contains("3 brokers", broker.kafkaAddress(), "with 1 partitions");
        assertThat(broker.millrace("consume", topic, "--max", 2)
                        .run()
                        .succeeded()
                        .stdout())
                .isEqualTo("native\nkcat\n");
    }

    private static Command kcat(Object... arguments) {
        return Command.of(Checkout.tool("librdkafka/bin/kcat"), "-b", KafkaDoor.bootstrap())
                .args(arguments);
    }

    private static List<String> tour(String client, String step, String protocol, String topic, String output) {
        if (client.equals("librdkafka")) {
            return Command.of(Checkout.tool("librdkafka/bin/python"), PYTHON_TOUR)
                    .args(step, KafkaDoor.bootstrap(), protocol, topic, output)
                    .run()
                    .succeeded()
                    .stdout()
                    .lines()
                    .toList();
        }
        ClassLoader usual = Thread.currentThread().getContextClassLoader();
        ClassLoader loader = client.equals("3.9") ? JAVA_3 : JavaClientTour.class.getClassLoader();
        Thread.currentThread().setContextClassLoader(loader);
        try {
            @SuppressWarnings("unchecked") // The class comes from another loader, so only its interface is shared.
            var tour = (BiFunction<String, Map<String, String>, List<String>>)
                    loader.loadClass(JavaClientTour.class.getName())
                            .getConstructor()
                            .newInstance();
            assertThat(loader.getResource("kafka/kafka-version.properties"))
                    .asString()
                    .contains("kafka-clients-" + client);
            return tour.apply(
                    step,
                    Map.of("servers", KafkaDoor.bootstrap(), "protocol", protocol, "topic", topic, "output", output));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        } finally {
            Thread.currentThread().setContextClassLoader(usual);
        }
    }

    private static ClassLoader besideClient3() {
        try {
            List<URL> places = new ArrayList<>(List.of(
                    JavaClientTour.class.getProtectionDomain().getCodeSource().getLocation()));
            String jars = Files.readString(Checkout.tool("kafka/clients-3.classpath"));
            // Without a binding, the client logs nothing.
            for (String jar : Stream.of(jars.strip().split(":", -1))
                    .filter(name -> !name.contains("slf4j-simple"))
                    .toList()) {
                places.add(Path.of(jar).toUri().toURL());
            }
            return new URLClassLoader(places.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
