package io.millrace.tests;

import static io.millrace.tests.Records.numbered;
import static io.millrace.tests.Records.valuesOf;
import static io.millrace.tests.Refusal.assertRefused;
import static io.millrace.tests.Stubs.readOf;
import static io.millrace.tests.Stubs.spec;
import static io.millrace.tests.Stubs.to;
import static io.millrace.v1.ErrorReason.ERROR_REASON_LOG_DAMAGED;
import static io.millrace.v1.ErrorReason.ERROR_REASON_STORE_UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.ConnectivityState;
import io.millrace.v1.Cursor;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.PartitionTiering;
import io.millrace.v1.Record;
import io.millrace.v1.Retention;
import io.millrace.v1.TopicSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.core.sync.RequestBody;

/** Tiering on one real server. The schedules of several brokers are in the broker's simulation. */
class TieringIT {
    private static final int RECORDS = 1_000;

    @Test
    void aServerOnItsOwnTiersToADirectoryAndEveryReadCrossesTheBoundary() throws Exception {
        Stubs stubs = SharedServer.stubs();
        ServerProcess server = SharedServer.process();
        String topic = Stubs.newName();
        server.millrace("topic", "create", topic, "--tiering", "true", "--local-retention-bytes", "1")
                .args("--set", "segment.bytes=2Ki")
                .run()
                .succeeded();
        write(stubs, topic, 0, RECORDS);
        awaitTiered(stubs, topic, RECORDS);

        assertThat(server.dataDirectory().resolve("tiered/topics/" + topic)).isNotEmptyDirectory();
        assertThat(valuesOf(stubs.readAll(topic, 0))).isEqualTo(valuesOf(numbered(0, RECORDS)));
        assertThat(stubs.offsetsAt(topic, 123).getOffsetAtTime()).isEqualTo(123);
        assertThat(stubs.offsetsAt(topic, RECORDS - 1).getOffsetAtTime()).isEqualTo(RECORDS - 1);
        try (StubMember member = StubMember.working(stubs, StubMember.join("group-" + topic, topic))) {
            member.awaitRecords(RECORDS);
            assertThat(valuesOf(member.records())).isEqualTo(valuesOf(numbered(0, RECORDS)));
        }
        assertThat(server.millrace("topic", "describe", topic).run().succeeded().stdout())
                .containsPattern("Size: +[0-9.]+ KiB local, [0-9.]+ KiB remote")
                .contains("PARTITION   LOCAL FROM   UPLOADED TO");
    }

    @Test
    void noFaultOfTheStoreStallsWritesOrHotReadsOrDropsASegment() throws Exception {
        S3Server s3 = SharedS3.server();
        String bucket = "created-late";
        try (var proxy = new S3Proxy(s3.endpoint());
                ServerProcess server =
                        ServerProcess.builder().flags("--s3-timeout", "3s").build();
                Stubs stubs = new Stubs(server)) {
            Map<String, String> sound = S3Server.environment(proxy.endpoint(), bucket);
            server.setEnvironment(sound);
            server.restart();
            TopicSpec.Builder spec = spec().setPartitions(2);
            spec.getSegmentBuilder().setBytes(2_048);
            spec.getTieringBuilder().setEnabled(true).getLocalRetentionBuilder().setBytes(1);
            String topic = stubs.newTopic(spec);
            write(stubs, topic, 0, RECORDS);
            Eventually.holds(() ->
                    assertThat(tiering(stubs, topic).getError().getMessage()).contains("NoSuchBucket"));
            assertThat(tiering(stubs, topic).getLocalStartOffset()).isZero();
            s3.client().createBucket(request -> request.bucket(bucket));
            long localStart = awaitTiered(stubs, topic, RECORDS);

            proxy.hang(true);
            assertAColdPartitionKeepsNoOtherOfItsStreamWaiting(stubs, topic);
            proxy.hang(false);
            proxy.throttle(Integer.MAX_VALUE);
            assertOnlyColdReadsFail(stubs, topic, localStart, "SlowDown");
            assertThat(server.metric("millrace_tier_errors_total")).isPositive();
            assertThat(server.metric("millrace_tier_upload_lag_bytes")).isPositive();
            proxy.throttle(0);
            server.setEnvironment(Map.of("AWS_SECRET_ACCESS_KEY", "another-secret"));
            restart(server, stubs);
            assertOnlyColdReadsFail(stubs, topic, localStart, "403");

            server.setEnvironment(sound);
            restart(server, stubs);
            int end = (int) stubs.describe(topic).getPartitions(0).getHighWatermark();
            awaitTiered(stubs, topic, end);
            assertDamageIsReportedUntilItIsMended(stubs, topic, bucket);
            assertThat(valuesOf(stubs.readAll(topic, 0))).isEqualTo(valuesOf(numbered(0, end)));

            stubs.alter(topic, spec().setRetention(Retention.newBuilder().setTimeMs(1)));
            Eventually.holds(() -> assertThat(s3.keys(bucket, "logs/")).allMatch(key -> key.endsWith(".start")));
        }
    }

    private static void assertAColdPartitionKeepsNoOtherOfItsStreamWaiting(Stubs stubs, String topic) throws Exception {
        stubs.produce(to(topic).setPartition(1).addAllRecords(numbered(0, 1)));
        var stream = stubs.streams()
                .fetchStream(FetchStreamRequest.newBuilder()
                        .setTopic(topic)
                        .addCursors(Cursor.newBuilder().setPartition(0))
                        .addCursors(Cursor.newBuilder().setPartition(1))
                        .build());

        assertThat(stream.read().toString()).contains("record 0", "partition: 1");
        assertRefused(ERROR_REASON_STORE_UNAVAILABLE, stream::read);
    }

    private static void assertOnlyColdReadsFail(Stubs stubs, String topic, long localStart, String cause) {
        int end = (int) stubs.describe(topic).getPartitions(0).getHighWatermark();
        write(stubs, topic, end, end + 200);

        assertThat(stubs.fetch(readOf(topic, localStart)).getRecords(0).getOffset())
                .isEqualTo(localStart);
        assertThat(assertRefused(ERROR_REASON_STORE_UNAVAILABLE, () -> stubs.fetch(readOf(topic, 0))))
                .hasMessageContaining(cause);
        Eventually.holds(
                () -> assertThat(tiering(stubs, topic).getError().getMessage()).contains(cause));
        assertThat(tiering(stubs, topic).getLocalStartOffset()).isLessThanOrEqualTo(RECORDS);
    }

    private static void assertDamageIsReportedUntilItIsMended(Stubs stubs, String topic, String bucket) {
        S3Server s3 = SharedS3.server();
        String key = s3.keys(bucket, "logs/").getFirst();
        byte[] bytes = s3.get(bucket, key);
        Runnable flip = () -> {
            bytes[100] ^= 1;
            s3.client().putObject(put -> put.bucket(bucket).key(key), RequestBody.fromBytes(bytes));
        };

        flip.run();
        assertThat(assertRefused(ERROR_REASON_LOG_DAMAGED, () -> stubs.fetch(readOf(topic, 0))))
                .hasMessageContaining("fails its checksum");
        s3.client().deleteObject(delete -> delete.bucket(bucket).key(key));
        assertThat(assertRefused(ERROR_REASON_LOG_DAMAGED, () -> stubs.fetch(readOf(topic, 0))))
                .hasMessageContaining("is missing");
        flip.run();
    }

    private static void restart(ServerProcess server, Stubs stubs) {
        server.restart();
        Eventually.holds(() -> {
            stubs.channel.resetConnectBackoff();
            assertThat(stubs.channel.getState(true)).isEqualTo(ConnectivityState.READY);
        });
    }

    /** Each record's timestamp is its offset. */
    private static void write(Stubs stubs, String topic, int from, int to) {
        for (int first = from; first < to; first += 50) {
            List<Record> records = new ArrayList<>();
            for (Record record : numbered(first, first + 50)) {
                records.add(record.toBuilder()
                        .setTimestampMs(first + records.size())
                        .build());
            }
            stubs.produce(to(topic).setPartition(0).addAllRecords(records));
        }
    }

    /** Returns where the local log starts. */
    private static long awaitTiered(Stubs stubs, String topic, int end) {
        Eventually.holds(
                () -> assertThat(tiering(stubs, topic).getLocalStartOffset()).isGreaterThanOrEqualTo(end - 100));
        return tiering(stubs, topic).getLocalStartOffset();
    }

    private static PartitionTiering tiering(Stubs stubs, String topic) {
        return stubs.describe(topic).getPartitions(0).getTiering();
    }
}
