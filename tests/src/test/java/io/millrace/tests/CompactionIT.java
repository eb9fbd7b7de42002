package io.millrace.tests;

import static io.millrace.tests.Records.bytes;
import static io.millrace.tests.Records.keyed;
import static io.millrace.tests.Records.record;
import static io.millrace.tests.Refusal.assertRefused;
import static io.millrace.tests.Stubs.spec;
import static io.millrace.tests.Stubs.to;
import static io.millrace.v1.ErrorReason.ERROR_REASON_KEY_REQUIRED;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.batch.Compression;
import io.millrace.client.ConsumerRecord;
import io.millrace.client.MillraceClient;
import io.millrace.client.Reader;
import io.millrace.client.ReaderOptions;
import io.millrace.v1.Cleanup;
import io.millrace.v1.Compaction;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.Record;
import io.millrace.v1.Retention;
import io.millrace.v1.TopicSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class CompactionIT {
    private final ServerProcess server = SharedServer.process();
    private final Stubs stubs = SharedServer.stubs();

    private static TopicSpec.Builder compacted() {
        return spec().addCleanup(Cleanup.CLEANUP_COMPACT)
                .setRetention(Retention.newBuilder().setTimeMs(1))
                .setCompaction(Compaction.newBuilder().setMaxLagMs(100).setTombstoneRetentionMs(0));
    }

    @Test
    void aTopicThatIsSwitchedToCompactEndsAsItsLastValuesForEveryKindOfReader() {
        String topic = stubs.newTopic();
        stubs.produce(to(topic).addRecords(keyed("a", "1")));
        stubs.produce(to(topic).addAllRecords(List.of(record("keyless"), keyed("b", "1"), keyed("a", "2"))));
        stubs.produce(to(topic).addRecords(Record.newBuilder().setKey(bytes("b"))));

        assertThat(stubs.alter(topic, compacted()).getWarningsList())
                .singleElement()
                .asString()
                .contains("last record of each key");

        Eventually.holds(() -> assertThat(stubs.readAll(topic, 0))
                .map(each -> each.getOffset() + " " + each.getValue().toStringUtf8())
                .containsExactly("1 keyless", "3 2"));
        for (boolean packed : List.of(false, true)) {
            FetchResponse end = stubs.fetch(Stubs.readOf(topic, 4).setPacked(packed));
            assertThat(end.getRecordsList()).isEmpty();
            assertThat(end.getNextOffset()).isEqualTo(5);
        }
        try (var client = MillraceClient.connect(server.address());
                Reader reader = client.reader(topic, ReaderOptions.builder().build())) {
            List<ConsumerRecord> read = new ArrayList<>();
            Eventually.holds(() -> {
                read.addAll(reader.poll(Duration.ofMillis(50)));
                assertThat(reader.positions().get(0).offset()).isEqualTo(5);
            });
            assertThat(read).map(ConsumerRecord::offset).containsExactly(1L, 3L);
        }
        var directory =
                StoredLog.directory(server, stubs.describe(topic).getTopic().getId(), 0);
        assertThat(Command.millrace("dump", directory, "--records")
                        .run()
                        .succeeded()
                        .stdout())
                .contains(
                        "offsets 0 to 0, removed by compaction",
                        "offsets 1 to 3, compacted to 2 records",
                        "0 problems");
        assertThat(server.metric("millrace_compaction_saved_bytes_total")).isPositive();
        assertThat(server.httpGet("/q/metrics")).contains("millrace_log_uncompacted_bytes{topic=\"" + topic + "\"} 0");
    }

    @Test
    void aRecordWithoutAKeyIsRefusedAndNothingIsWritten() {
        String topic = stubs.newTopic(compacted().setPartitions(2));

        assertThat(assertRefused(
                                ERROR_REASON_KEY_REQUIRED,
                                () -> stubs.produce(to(topic).addAllRecords(List.of(keyed("a", "1"), record("2")))))
                        .metadata())
                .containsEntry("record", "1");
        var batch = Records.batch(Compression.LZ4, Records.numbered(0, 50)).build();
        assertRefused(ERROR_REASON_KEY_REQUIRED, () -> stubs.produce(to(topic).addBatches(Records.packed(batch))));

        assertThat(stubs.appended(topic)).isZero();
        stubs.produce(to(topic).addRecords(keyed("", "an empty key is a key")));
    }
}
