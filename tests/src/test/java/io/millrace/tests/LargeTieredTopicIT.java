package io.millrace.tests;

import static io.millrace.tests.Stubs.spec;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.client.ConsumerRecord;
import io.millrace.client.MillraceClient;
import io.millrace.client.Producer;
import io.millrace.client.ProducerOptions;
import io.millrace.client.ProducerRecord;
import io.millrace.client.Reader;
import io.millrace.client.RecordPosition;
import io.millrace.v1.PartitionDescription;
import io.millrace.v1.TopicSpec;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Much data through small volumes into a real S3 server, and back after a failover and after a total loss. */
class LargeTieredTopicIT {
    private static final String TOPIC = "ledger";
    private static final int VALUE_BYTES = 50_000;
    private static final long BYTES =
            Long.parseLong(System.getenv().getOrDefault("MILLRACE_TEST_TIERED_MB", "400")) * 1_000_000;
    private static final int RECORDS = (int) (BYTES / VALUE_BYTES);
    private static final long LOCAL_BYTES = 64 << 20;
    private static final long SEGMENT_BYTES = 32 << 20;
    // Checksums and the digests that sign each upload need the optimising compiler. For the rest it only costs.
    private static final String COMPILER_DIRECTIVES = """
            [{match: ["sun/security/provider/*.*", "java/util/zip/*.*"], c2: {Exclude: false}},
             {match: ["*.*"], c2: {Exclude: true}}]
            """;

    private final S3Server s3 = SharedS3.server();
    private final String bucket = s3.newBucket();
    private final byte[] noise = new byte[1 << 20];

    @Test
    void itReadsBackIdenticalBeforeAndAfterALeaderChangeAndInANewCluster() throws IOException {
        new SplittableRandom(1).nextBytes(noise);
        Path volumes = Scratch.directory("tiered");
        long uploaded;
        String javaOptions = "-Xmx384m -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:CompilerDirectivesFile="
                + Files.writeString(volumes.resolve("directives"), COMPILER_DIRECTIVES);
        try (var cluster = new Cluster(2, volumes, javaOptions)) {
            cluster.brokers().forEach(broker -> broker.setEnvironment(S3Server.environment(s3.endpoint(), bucket)));
            cluster.launch();
            cluster.awaitReady();
            uploaded = writeAndFailOver(cluster);
        }
        Scratch.delete(volumes);

        try (ServerProcess server = ServerProcess.builder().build()) {
            server.setEnvironment(S3Server.environment(s3.endpoint(), bucket));
            server.restart();
            restore(server, uploaded);
        }
    }

    /** Returns how many records were uploaded. */
    private long writeAndFailOver(Cluster cluster) {
        TopicSpec.Builder spec = spec().setReplicas(2).setMinInSyncReplicas(1);
        spec.getSegmentBuilder().setBytes(SEGMENT_BYTES);
        spec.getTieringBuilder().setEnabled(true).getLocalRetentionBuilder().setBytes(LOCAL_BYTES);
        try (var stubs = new ClusterStubs(cluster);
                var client = MillraceClient.connect(cluster.broker(0).address())) {
            stubs.at(0).create(TOPIC, spec);
            stubs.awaitInSync(TOPIC);
            write(client, 0, RECORDS);
            Eventually.holds(() -> {
                assertThat(stubs.firstPartition(0, TOPIC).getTiering().getPendingBytes())
                        .isZero();
                assertThat(cluster.brokers())
                        .allSatisfy(broker -> assertThat(sizeOf(broker.dataDirectory()))
                                .isLessThan(LOCAL_BYTES + SEGMENT_BYTES + (2 << 20)));
            });
            stubs.awaitInSync(TOPIC);
            PartitionDescription before = stubs.firstPartition(0, TOPIC);
            assertThat(before.getTiering().getRemoteBytes()).isGreaterThan(BYTES - 50_000_000);
            assertReadsBack(client, RECORDS);
            ServerProcess leader = cluster.broker(before.getLeader());
            assertThat(leader.metric("millrace_tier_downloaded_bytes_total")).isBetween(BYTES - 1.5e8, 1.1 * BYTES);
            assertThat(leader.metric("millrace_tier_cache_hits_total"))
                    .isGreaterThan(10 * leader.metric("millrace_tier_cache_misses_total"));

            leader.kill();
            int survivor = 1 - before.getLeader();
            Eventually.holds(
                    () -> assertThat(stubs.firstPartition(survivor, TOPIC).getLeader())
                            .isEqualTo(survivor));
            assertReadsBack(client, RECORDS);
            return before.getTiering().getUploadedOffset();
        }
    }

    private void restore(ServerProcess server, long uploaded) throws IOException {
        assertThat(server.millrace("topic", "restore", "--list")
                        .run()
                        .succeeded()
                        .stdout())
                .containsPattern("NAME +ID +CLUSTER +PARTITIONS +CREATED\nledger +[0-9a-f-]{36} ");

        CommandResult restored =
                server.millrace("topic", "restore", TOPIC, "--take-over").run().succeeded();

        assertThat(restored.stdout())
                .startsWith("topic/ledger restored")
                .containsPattern("\n0 +0 +" + uploaded + " +0 +[0-9.]+ [MG]iB");
        assertThat(restored.stderr()).contains("never uploaded");
        try (var client = MillraceClient.connect(server.address())) {
            write(client, (int) uploaded, RECORDS + 10);
            assertReadsBack(client, RECORDS + 10);
            client.admin().deleteRecords(TOPIC, 0, RECORDS + 10);
        }
        Eventually.holds(() -> assertThat(s3.keys(bucket, "logs/")).allMatch(key -> key.endsWith(".start")));
    }

    private void write(MillraceClient client, int from, int to) {
        var options = ProducerOptions.builder().batchBytes(1_000_000).linger(Duration.ofMillis(20));
        try (Producer producer = client.producer(options.build())) {
            List<CompletableFuture<RecordPosition>> positions = new ArrayList<>();
            for (int offset = from; offset < to; offset++) {
                byte[] value = new byte[VALUE_BYTES];
                valueAt(offset).get(value);
                positions.add(producer.send(ProducerRecord.of(TOPIC, null, value)));
            }
            assertThat(positions.getLast().join().offset()).isEqualTo(to - 1);
        }
    }

    private void assertReadsBack(MillraceClient client, int records) {
        try (Reader reader = client.reader(TOPIC)) {
            for (int next = 0; next < records; ) {
                for (ConsumerRecord record : reader.poll(Duration.ofSeconds(1))) {
                    assertThat(record.offset()).isEqualTo(next);
                    assertThat(valueAt(next++).mismatch(record.valueBuffer())).isEqualTo(-1);
                }
            }
        }
    }

    /** No two are alike. */
    private ByteBuffer valueAt(int offset) {
        return ByteBuffer.wrap(noise, 23 * offset, VALUE_BYTES).slice();
    }

    private static long sizeOf(Path file) {
        // A file that goes meanwhile counts as empty.
        File[] children = file.toFile().listFiles();
        return children == null
                ? file.toFile().length()
                : Stream.of(children).mapToLong(child -> sizeOf(child.toPath())).sum();
    }
}
