package io.millrace.tests;

import static io.millrace.tests.Records.batch;
import static io.millrace.tests.Records.filled;
import static io.millrace.tests.Records.numbered;
import static io.millrace.tests.Records.packed;
import static io.millrace.tests.Records.record;
import static io.millrace.tests.Records.valuesOf;
import static io.millrace.tests.Refusal.assertRefused;
import static io.millrace.tests.Stubs.readOf;
import static io.millrace.tests.Stubs.spec;
import static io.millrace.tests.Stubs.to;
import static io.millrace.v1.ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND;
import static io.millrace.v1.ErrorReason.ERROR_REASON_TOPIC_RECREATED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.millrace.batch.Compression;
import io.millrace.v1.BrokerAddress;
import io.millrace.v1.Cursor;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.ListOffsetsRequest;
import io.millrace.v1.LookupTopicRequest;
import io.millrace.v1.PartitionOffsets;
import io.millrace.v1.Record;
import io.millrace.v1.SegmentLimits;
import io.millrace.v1.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What broker.proto promises of reads, through generated stubs. */
class FetchIT {
    private final Stubs stubs = SharedServer.stubs();

    @Test
    void aFetchStartsInsideABatchAndSaysWhereToGoOn() {
        String topic = stubs.newTopic(spec().setPartitions(2));
        String id = stubs.produce(to(topic).setPartition(1).addAllRecords(numbered(0, 5)))
                .getTopicId();

        FetchResponse response = stubs.fetch(readOf(topic, 3).setPartition(1));

        assertThat(valuesOf(response.getRecordsList())).containsExactly("record 3", "record 4");
        assertThat(response.getRecordsList()).extracting(Record::getOffset).containsExactly(3L, 4L);
        assertThat(response.toBuilder().clearRecords().clearLeaderEpoch().build())
                .isEqualTo(FetchResponse.newBuilder()
                        .setPartition(1)
                        .setTopicId(id)
                        .setNextOffset(5)
                        .setHighWatermark(5)
                        .setLastStableOffset(5)
                        .build());
    }

    @Test
    void aLongPollWakesOnAnAppend() throws Exception {
        String topic = stubs.newTopic();
        // It may wait for longer than the call's deadline, so only the append can end it in time.
        Future<FetchResponse> poll =
                stubs.futures().fetch(readOf(topic, 0).setMaxWaitMs(300_000).build());
        assertThat(stubs.fetch(readOf(topic, 0).setMaxWaitMs(200)).getRecordsList())
                .isEmpty();
        assertThat(poll).isNotDone();

        stubs.produce(topic, "wake up");

        assertThat(valuesOf(poll.get().getRecordsList())).containsExactly("wake up");
    }

    @Test
    void deletingATopicEndsItsPollsAndStreams() throws Exception {
        String topic = stubs.newTopic();
        Future<FetchResponse> poll =
                stubs.futures().fetch(readOf(topic, 0).setMaxWaitMs(300_000).build());
        var stream = stubs.streams()
                .fetchStream(FetchStreamRequest.newBuilder().setTopic(topic).build());
        assertThat(stream.read().getRecordsList()).isEmpty();

        stubs.delete(topic);

        assertRefused(ERROR_REASON_TOPIC_NOT_FOUND, poll::get);
        assertRefused(ERROR_REASON_TOPIC_NOT_FOUND, stream::read);
    }

    @Test
    void aStreamAnswersForEachPartitionAndThenFollows() throws Exception {
        String topic = stubs.newTopic(spec().setPartitions(3));
        stubs.produce(topic, "skipped", "old");
        var stream = stubs.streams()
                .fetchStream(FetchStreamRequest.newBuilder()
                        .setTopic(topic)
                        .addCursors(Cursor.newBuilder().setPartition(0).setOffset(1))
                        .addCursors(Cursor.newBuilder().setPartition(2))
                        .build());

        assertThat(List.of(stream.read(), stream.read()))
                .extracting(FetchResponse::getPartition, each -> valuesOf(each.getRecordsList()))
                .containsExactlyInAnyOrder(tuple(0, List.of("old")), tuple(2, List.of()));
        for (int round = 0; round < 20; round++) {
            stubs.produce(to(topic).setPartition(1).addRecords(record("not asked for")));
            stubs.produce(to(topic).setPartition(2).addRecords(record("new " + round)));
            assertThat(valuesOf(stream.read().getRecordsList())).containsExactly("new " + round);
        }
        stream.cancel("The test is over", null);
    }

    @Test
    void maxBytesBoundsAResponseButNeverStopsProgress() {
        String topic = stubs.newTopic();
        for (int request = 0; request < 10; request++) {
            stubs.produce(to(topic).addAllRecords(filled(10, 1_000)));
        }

        assertThat(stubs.fetch(readOf(topic, 0).setMaxBytes(1)).getRecordsList())
                .hasSize(1);
        assertThat(stubs.fetch(readOf(topic, 0).setMaxBytes(5_500)).getRecordsList())
                .hasSize(5);
        FetchResponse oneBatch = stubs.fetch(readOf(topic, 0).setMaxBytes(1).setPacked(true));
        assertThat(oneBatch.getNextOffset()).isEqualTo(10);
        assertThat(stubs.fetch(readOf(topic, 0).setMaxBytes(25_000).setPacked(true))
                        .getNextOffset())
                .isEqualTo(20);
        assertThat(stubs.fetch(readOf(topic, 0).setMaxBytes(Integer.MAX_VALUE)).getRecordsList())
                .hasSize(100);
    }

    @ParameterizedTest(name = "{0} records of {1} bytes")
    @CsvSource({"2000, 10000", "500000, 0"})
    void responsesFitFourMebibytesAlsoAfterDecompression(int count, int size) {
        String topic = stubs.newTopic(spec().setMaxBatchBytes(8 << 20));
        stubs.produce(to(topic)
                .addBatches(packed(batch(Compression.ZSTD, filled(count, size)).build())));

        // The channel refuses any larger response.
        assertThat(stubs.readAll(topic, 0).size()).isEqualTo(count);
        assertThat(stubs.fetch(readOf(topic, 0).setMaxBytes(4_000_000)).getSerializedSize())
                .isBetween(2 << 20, 4 << 20);
    }

    @Test
    void aTopicCanBeSetUpForVeryLargeRecords() {
        String topic = stubs.newTopic(spec().setMaxBatchBytes(32 << 20));
        List<Record> large = filled(1, 30 << 20);

        stubs.produce(to(topic).addAllRecords(large));

        FetchResponse response = stubs.broker()
                .withMaxInboundMessageSize(33 << 20)
                .fetch(readOf(topic, 0).build());
        assertThat(response.getRecords(0).getValue()).isEqualTo(large.getFirst().getValue());
    }

    @Test
    void offsetsAreFoundByTimeAlsoWhereTimesAreOutOfOrder() {
        String topic =
                stubs.newTopic(spec().setSegment(SegmentLimits.newBuilder().setBytes(1024)));
        var random = new Random(1);
        List<Long> times = new ArrayList<>();
        for (int request = 0; request < 40; request++) {
            var produce = to(topic);
            for (int index = 0; index < 5; index++) {
                times.add(times.size() * 10L + random.nextInt(200));
                produce.addRecords(record("x".repeat(50)).toBuilder().setTimestampMs(times.getLast()));
            }
            stubs.produce(produce);
        }

        for (long time = 0; time < 2_300; time += 23) {
            int first = 0;
            while (first < times.size() && times.get(first) < time) {
                first++;
            }
            var expected = PartitionOffsets.newBuilder().setLatest(times.size()).setOffsetAtTime(first);
            if (first < times.size()) {
                expected.setTimestampMs(times.get(first));
            }
            assertThat(stubs.offsetsAt(topic, time)).as("time %d", time).isEqualTo(expected.build());
        }
    }

    @Test
    void offsetsAreListedInTheRequestsOrder() {
        String topic = stubs.newTopic(spec().setPartitions(3));
        stubs.produce(topic, "a", "b");
        var request = ListOffsetsRequest.newBuilder().setTopic(topic);

        assertThat(stubs.broker().listOffsets(request.build()).getPartitionsList())
                .extracting(PartitionOffsets::getLatest)
                .containsExactly(2L, 0L, 0L);
        assertThat(stubs.broker()
                        .listOffsets(request.addPartitions(2).addPartitions(0).build())
                        .getPartitionsList())
                .extracting(PartitionOffsets::getPartition, PartitionOffsets::hasOffsetAtTime)
                .containsExactly(tuple(2, false), tuple(0, false));
    }

    @Test
    void aSavedPositionIsNeverReadAgainstARecreatedTopic() {
        String topic = stubs.newTopic();
        String oldId = stubs.produce(topic, "old").getTopicId();
        stubs.delete(topic);
        String newId = stubs.create(topic, spec()).getId();

        assertThat(assertRefused(
                                ERROR_REASON_TOPIC_RECREATED,
                                () -> stubs.fetch(readOf(topic, 0).setTopicId(oldId)))
                        .metadata())
                .containsEntry("topic_id", newId);
        assertRefused(
                ERROR_REASON_TOPIC_RECREATED,
                () -> stubs.produce(to(topic).setTopicId(oldId).addRecords(record("x"))));
        assertThat(stubs.fetch(readOf(topic, 0).setTopicId(newId)).getRecordsList())
                .isEmpty();
    }

    @Test
    void aLeaderEpochTravelsWithThePosition() {
        String topic = stubs.newTopic();
        int epoch = stubs.produce(topic, "a").getPositions(0).getLeaderEpoch();

        FetchResponse first = stubs.fetch(readOf(topic, 0));
        FetchResponse empty = stubs.fetch(readOf(topic, 1).setLeaderEpoch(epoch));

        assertThat(List.of(first, empty))
                .extracting(FetchResponse::hasLeaderEpoch, FetchResponse::getLeaderEpoch)
                .containsOnly(tuple(true, epoch));
    }

    @Test
    void aLookupNamesTheLeaderAndItsAddress() {
        Topic topic = stubs.create(Stubs.newName(), spec().setPartitions(2).setMaxBatchBytes(2048));

        var found = stubs.broker()
                .lookupTopic(LookupTopicRequest.newBuilder()
                        .setTopic(topic.getName())
                        .build());

        BrokerAddress broker = found.getBrokers(0);
        assertThat(broker.getHost() + ":" + broker.getPort())
                .isEqualTo(SharedServer.process().address());
        assertThat(found.getLeadersList()).containsExactly(broker.getId(), broker.getId());
        assertThat(found.getTopicId()).isEqualTo(topic.getId());
        assertThat(found.getMaxBatchBytes()).isEqualTo(2048);
    }
}
