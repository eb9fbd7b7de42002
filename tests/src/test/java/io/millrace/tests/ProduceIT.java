package io.millrace.tests;

import static io.millrace.tests.Records.batch;
import static io.millrace.tests.Records.filled;
import static io.millrace.tests.Records.keyed;
import static io.millrace.tests.Records.numbered;
import static io.millrace.tests.Records.packed;
import static io.millrace.tests.Records.record;
import static io.millrace.tests.Records.valuesOf;
import static io.millrace.tests.Refusal.assertRefused;
import static io.millrace.tests.Stubs.readOf;
import static io.millrace.tests.Stubs.spec;
import static io.millrace.tests.Stubs.to;
import static io.millrace.v1.ErrorReason.ERROR_REASON_OUT_OF_ORDER_SEQUENCE;
import static io.millrace.v1.ErrorReason.ERROR_REASON_PARTITION_NOT_FOUND;
import static io.millrace.v1.ErrorReason.ERROR_REASON_PRODUCER_FENCED;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.v1.Acks;
import io.millrace.v1.Durability;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.Header;
import io.millrace.v1.InitProducerRequest;
import io.millrace.v1.Position;
import io.millrace.v1.ProduceFailure;
import io.millrace.v1.ProduceResponse;
import io.millrace.v1.ProduceStreamRequest;
import io.millrace.v1.ProduceStreamResponse;
import io.millrace.v1.Record;
import io.millrace.v1.TimestampType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What broker.proto promises of writes, through generated stubs. */
class ProduceIT {
    private final Stubs stubs = SharedServer.stubs();

    @ParameterizedTest(name = "{0} partitions")
    @ValueSource(ints = {1, 6, 7})
    void keysLandWhereKafkaPutsThemAndPositionsSayWhere(int partitions) {
        String topic = stubs.newTopic(spec().setPartitions(partitions));
        var random = new Random(partitions);
        List<Record> records = new ArrayList<>();
        for (int index = 0; index < 500; index++) {
            byte[] key = new byte[index % 23];
            random.nextBytes(key);
            records.add(record("value " + index).toBuilder()
                    .setKey(ByteString.copyFrom(key))
                    .build());
        }

        List<Position> positions =
                stubs.produce(to(topic).addAllRecords(records)).getPositionsList();

        List<List<Record>> stored = IntStream.range(0, partitions)
                .mapToObj(each -> stubs.readAll(topic, each))
                .toList();
        int[] nextOffsets = new int[partitions];
        assertThat(positions).hasSameSizeAs(records);
        for (int index = 0; index < records.size(); index++) {
            int partition = BuiltInPartitioner.partitionForKey(
                    records.get(index).getKey().toByteArray(), partitions);
            int offset = nextOffsets[partition]++;
            assertThat(positions.get(index).getPartition()).isEqualTo(partition);
            assertThat(positions.get(index).getOffset()).isEqualTo(offset);
            assertThat(stored.get(partition).get(offset).getValue())
                    .isEqualTo(records.get(index).getValue());
        }
    }

    @Test
    void recordsWithoutKeysStayTogetherAndSpreadOverTime() {
        String topic = stubs.newTopic(spec().setPartitions(4));
        Set<Integer> used = new HashSet<>();
        for (int request = 0; request < 200 && used.size() < 4; request++) {
            List<Position> positions =
                    stubs.produce(to(topic).addAllRecords(filled(100, 1_000))).getPositionsList();
            assertThat(positions)
                    .extracting(Position::getPartition)
                    .containsOnly(positions.getFirst().getPartition());
            used.add(positions.getFirst().getPartition());
        }
        assertThat(used).hasSize(4);
    }

    @Test
    void aGivenPartitionOverridesTheKey() {
        String topic = stubs.newTopic(spec().setPartitions(3));
        for (int partition = 0; partition < 3; partition++) {
            stubs.produce(to(topic).setPartition(partition).addRecords(keyed("same", "to " + partition)));
            assertThat(valuesOf(stubs.readAll(topic, partition))).containsExactly("to " + partition);
        }
    }

    @Test
    void absentEmptyAndBinaryFieldsComeBackAsTheyWent() {
        String topic = stubs.newTopic();
        byte[] everyByte = new byte[256];
        IntStream.range(0, 256).forEach(value -> everyByte[value] = (byte) value);
        ByteString binary = ByteString.copyFrom(everyByte);
        List<Record.Builder> records = List.of(
                Record.newBuilder(),
                Record.newBuilder().setKey(ByteString.EMPTY),
                Record.newBuilder().setValue(ByteString.EMPTY),
                Record.newBuilder().setKey(binary).setValue(binary),
                Record.newBuilder()
                        .addHeaders(Header.newBuilder().setKey("twice").setValue(binary))
                        .addHeaders(Header.newBuilder().setKey("twice").setValue(ByteString.EMPTY))
                        .addHeaders(Header.newBuilder().setKey("größe 🌊"))
                        .addHeaders(Header.newBuilder().setKey("")));
        long[] timestamps = {5_000, 0, Long.MAX_VALUE, 1, 4_000};
        var request = to(topic);
        for (int index = 0; index < records.size(); index++) {
            request.addRecords(
                    records.get(index).setTimestampMs(timestamps[index]).setOffset(99));
            records.get(index).setOffset(index);
        }

        stubs.produce(request);

        assertThat(stubs.readAll(topic, 0))
                .isEqualTo(records.stream().map(Record.Builder::build).toList());
    }

    @ParameterizedTest
    @CsvSource({
        "ACKS_UNSPECIFIED, DURABILITY_REPLICATED, 1",
        "ACKS_ALL, DURABILITY_REPLICATED, 1",
        "ACKS_LEADER, DURABILITY_REPLICATED, 1",
        "ACKS_NONE, DURABILITY_REPLICATED, -1",
        "ACKS_ALL, DURABILITY_FSYNC, 1",
        "ACKS_LEADER, DURABILITY_FSYNC, 1",
        "ACKS_NONE, DURABILITY_FSYNC, -1"
    })
    void everyAcksWritesUnderEitherDurability(Acks acks, Durability durability, long reportedOffset) {
        String topic = stubs.newTopic(spec().setDurability(durability));

        ProduceResponse response = stubs.produce(to(topic).setAcks(acks).addAllRecords(numbered(0, 2)));

        assertThat(response.getPositions(1).getOffset()).isEqualTo(reportedOffset);
        FetchResponse fetched = stubs.fetch(readOf(topic, 0).setMaxWaitMs(300_000));
        assertThat(valuesOf(fetched.getRecordsList())).containsExactly("record 0", "record 1");
    }

    @Test
    void theBrokersClockFillsInOrReplacesTimestamps() {
        String created = stubs.newTopic();
        String appended = stubs.newTopic(spec().setTimestampType(TimestampType.TIMESTAMP_TYPE_LOG_APPEND_TIME));
        long createdAt = stubs.describe(created).getTopic().getCreatedAtMs();

        Position plain = stubs.produce(created, "no time").getPositions(0);
        Position stamped = stubs.produce(
                        to(appended).addRecords(record("old").toBuilder().setTimestampMs(7)))
                .getPositions(0);

        assertThat(plain.hasAppendTimeMs()).isFalse();
        assertThat(stubs.readAll(created, 0).getFirst().getTimestampMs()).isGreaterThanOrEqualTo(createdAt);
        assertThat(stubs.readAll(appended, 0).getFirst().getTimestampMs())
                .isEqualTo(stamped.getAppendTimeMs())
                .isGreaterThanOrEqualTo(createdAt);
    }

    @ParameterizedTest
    @EnumSource(Compression.class)
    void packedBatchesAreStoredAsSentAndReadEitherWay(Compression compression) {
        String topic = stubs.newTopic();
        stubs.produce(topic, "before");
        RecordBatch sent = batch(compression, numbered(0, 300)).build();
        assertThat(sent.compression()).isEqualTo(compression);

        Position position = stubs.produce(to(topic).addBatches(packed(sent))).getBatchPositions(0);

        assertThat(position.getOffset()).isEqualTo(1);
        sent.stamp(1, position.getLeaderEpoch());
        assertThat(stubs.fetch(readOf(topic, 101).setPacked(true)).getBatches())
                .isEqualTo(packed(sent).getData());
        assertThat(valuesOf(stubs.fetch(readOf(topic, 101)).getRecordsList())).isEqualTo(valuesOf(numbered(100, 300)));
    }

    @Test
    void aProducerIdMakesResendingSafe() {
        String topic = stubs.newTopic();
        long id = stubs.broker()
                .initProducer(InitProducerRequest.getDefaultInstance())
                .getProducerId();
        for (int sequence = 0; sequence < 12; sequence += 2) {
            assertThat(send(topic, id, 0, sequence)).isEqualTo(sequence);
        }

        assertThat(send(topic, id, 0, 2)).as("the fifth batch from the end").isEqualTo(2);
        for (int sequence : new int[] {0, 14}) {
            assertThat(assertRefused(ERROR_REASON_OUT_OF_ORDER_SEQUENCE, () -> send(topic, id, 0, sequence))
                            .metadata())
                    .containsEntry("expected_sequence", "12");
        }
        assertThat(send(topic, id, 1, 0)).isEqualTo(12);
        assertThat(assertRefused(ERROR_REASON_PRODUCER_FENCED, () -> send(topic, id, 0, 12))
                        .metadata())
                .containsEntry("producer_epoch", "1");
        assertThat(stubs.appended(topic)).isEqualTo(14);
    }

    @Test
    void aPartialFailureSaysWhatWasWritten() {
        String topic = stubs.newTopic(spec().setPartitions(2));
        long id = stubs.broker()
                .initProducer(InitProducerRequest.getDefaultInstance())
                .getProducerId();
        send(topic, id, 0, 0);
        var request = to(topic)
                .addBatches(packed(batch(Compression.NONE, numbered(0, 2)).build(id, (short) 0, 9)))
                .addBatches(packed(batch(Compression.NONE, numbered(0, 2)).build(id, (short) 0, 0))
                        .setPartition(1));

        assertThat(assertRefused(ERROR_REASON_OUT_OF_ORDER_SEQUENCE, () -> stubs.produce(request))
                        .metadata())
                .containsEntry("written", "1")
                .containsEntry("not_written", "0");
        assertThat(stubs.readAll(topic, 1)).hasSize(2);
    }

    @Test
    void aStreamKeepsOrderAndAFailedRequestFailsAlone() throws Exception {
        String topic = stubs.newTopic();
        var stream = stubs.streams().produceStream();
        for (int id = 0; id < 200; id++) {
            var request = to(topic).setPartition(id == 100 ? 5 : 0).addAllRecords(numbered(id, id + 1));
            assertThat(stream.write(ProduceStreamRequest.newBuilder()
                            .setId(id)
                            .setRequest(request)
                            .build()))
                    .isTrue();
        }
        stream.halfClose();

        Map<Long, ProduceStreamResponse> responses = new HashMap<>();
        for (var response = stream.read(); response != null; response = stream.read()) {
            responses.put(response.getId(), response);
        }

        assertThat(responses).hasSize(200);
        ProduceFailure failure = responses.remove(100L).getFailure();
        assertThat(failure.getError().getReason()).isEqualTo(ERROR_REASON_PARTITION_NOT_FOUND);
        assertThat(failure.getPartitionsList()).isEmpty();
        responses.forEach((id, response) ->
                assertThat(response.getResponse().getPositions(0).getOffset()).isEqualTo(id < 100 ? id : id - 1));
    }

    private long send(String topic, long producerId, int epoch, int sequence) {
        RecordBatch batch = batch(Compression.NONE, numbered(0, 2)).build(producerId, (short) epoch, sequence);
        return stubs.produce(to(topic).addBatches(packed(batch)))
                .getBatchPositions(0)
                .getOffset();
    }
}
