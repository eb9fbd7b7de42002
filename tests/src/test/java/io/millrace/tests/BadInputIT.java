package io.millrace.tests;

import static io.millrace.tests.Records.batch;
import static io.millrace.tests.Records.bytes;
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
import static io.millrace.v1.ErrorReason.ERROR_REASON_BATCH_TOO_LARGE;
import static io.millrace.v1.ErrorReason.ERROR_REASON_CORRUPT_BATCH;
import static io.millrace.v1.ErrorReason.ERROR_REASON_INVALID_FIELD;
import static io.millrace.v1.ErrorReason.ERROR_REASON_INVALID_NAME;
import static io.millrace.v1.ErrorReason.ERROR_REASON_NOT_ENOUGH_BROKERS;
import static io.millrace.v1.ErrorReason.ERROR_REASON_OFFSET_OUT_OF_RANGE;
import static io.millrace.v1.ErrorReason.ERROR_REASON_PARTITION_NOT_FOUND;
import static io.millrace.v1.ErrorReason.ERROR_REASON_REQUEST_TOO_LARGE;
import static io.millrace.v1.ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.protobuf.ByteString;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.millrace.batch.Compression;
import io.millrace.v1.Header;
import io.millrace.v1.PackedBatch;
import io.millrace.v1.Record;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each bad request gets a precise error, writes nothing, and leaves the topic working. */
class BadInputIT {
    // Where the fields of a batch's header lie in Kafka's format v2.
    private static final int LENGTH = 8;
    private static final int MAGIC = 16;
    private static final int CHECKSUM = 17;
    private static final int ATTRIBUTES = 21;
    private static final int LAST_OFFSET_DELTA = 23;
    private static final int RECORD_COUNT = 57;

    private final Stubs stubs = SharedServer.stubs();
    private final String topic = stubs.newTopic(spec().setPartitions(8));

    @AfterEach
    void nothingWasWrittenAndTheTopicWorks() {
        assertThat(stubs.appended(topic)).isZero();
        stubs.produce(topic, "good");
        assertThat(valuesOf(stubs.readAll(topic, 0))).containsExactly("good");
    }

    static Stream<String> invalidNames() {
        return Stream.of(
                "",
                ".",
                "..",
                "a/b",
                "../up",
                "a\\b",
                "a b",
                "nul\0",
                "größe",
                "x".repeat(250),
                "__consumer_offsets",
                "__millrace_x");
    }

    @ParameterizedTest(name = "name {index}")
    @MethodSource("invalidNames")
    void anInvalidName(String name) {
        assertRefused(ERROR_REASON_INVALID_NAME, () -> stubs.create(name, spec()));
    }

    @Test
    void aHostileNameStaysShortTextInTheError() {
        String name = "\u001b[2J\n" + "x".repeat(100_000);

        var failure = assertRefused(ERROR_REASON_INVALID_NAME, () -> stubs.create(name, spec()));

        assertThat(failure.getMessage()).doesNotContain("\u001b", "\n").hasSizeLessThan(1_000);
    }

    @Test
    void anUnknownTopic() {
        List<ThrowingCallable> calls = List.of(
                () -> stubs.produce("absent", "x"),
                () -> stubs.fetch(readOf("absent", 0)),
                () -> stubs.offsetsAt("absent", 0),
                () -> stubs.describe("absent"),
                () -> stubs.delete("absent"),
                () -> stubs.undelete("absent"),
                () -> stubs.alter("absent", spec().setPartitions(2)));

        assertThat(calls)
                .allSatisfy(call -> assertThat(assertRefused(ERROR_REASON_TOPIC_NOT_FOUND, call)
                                .metadata())
                        .containsEntry("topic", "absent"));
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 8, Integer.MAX_VALUE})
    void anUnknownPartition(int partition) {
        List<ThrowingCallable> calls = List.of(
                () -> stubs.produce(to(topic).setPartition(partition).addRecords(record("x"))),
                () -> stubs.produce(to(topic).addBatches(good()).addBatches(good().setPartition(partition))),
                () -> stubs.fetch(readOf(topic, 0).setPartition(partition)));

        assertThat(calls)
                .allSatisfy(call -> assertThat(assertRefused(ERROR_REASON_PARTITION_NOT_FOUND, call)
                                .metadata())
                        .containsEntry("partition", String.valueOf(partition))
                        .containsEntry("partitions", "8"));
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 1, Long.MAX_VALUE})
    void anOffsetOutsideTheLog(long offset) {
        var failure = assertRefused(ERROR_REASON_OFFSET_OUT_OF_RANGE, () -> stubs.fetch(readOf(topic, offset)));

        assertThat(failure.metadata()).containsEntry("log_start_offset", "0").containsEntry("high_watermark", "0");
    }

    @Test
    void fieldsThatAreOutOfRangeOrAtOdds() {
        List<ThrowingCallable> calls = List.of(
                () -> stubs.produce(to(topic)),
                () -> stubs.produce(to(topic).addRecords(record("x")).addBatches(good())),
                () -> stubs.produce(to(topic).addBatches(good()).addBatches(good())),
                () -> stubs.produce(to(topic).addRecords(record("x")).setAcksValue(17)),
                () -> stubs.produce(to(topic)
                        .addRecords(record("x"))
                        .addRecords(Record.newBuilder().setTimestampMs(-1))),
                () -> stubs.fetch(readOf(topic, 0).setMaxBytes(-1)),
                () -> stubs.fetch(readOf(topic, 0).setMaxWaitMs(-1)),
                () -> stubs.offsetsAt(topic, -1),
                () -> stubs.newTopic(spec().setPartitions(0)),
                () -> stubs.newTopic(spec().setPartitions(10_001)),
                () -> stubs.alter(topic, spec().setPartitions(7)),
                () -> stubs.alter(topic, spec().setMaxBatchBytes(1)));

        assertThat(calls)
                .allSatisfy(call -> assertThat(
                                assertRefused(ERROR_REASON_INVALID_FIELD, call).metadata())
                        .containsKey("field"));
    }

    @Test
    void moreReplicasThanBrokers() {
        assertRefused(ERROR_REASON_NOT_ENOUGH_BROKERS, () -> stubs.newTopic(spec().setReplicas(3)));
    }

    @Test
    void anOversizedRecordOrBatch() {
        var plain = to(topic).addRecords(keyed("small", "x")).addAllRecords(filled(1, 1 << 20));
        var packed = to(topic)
                .addBatches(good())
                .addBatches(packed(batch(Compression.NONE, filled(2, 600_000)).build())
                        .setPartition(1));

        for (var request : List.of(plain, packed)) {
            assertThat(assertRefused(ERROR_REASON_BATCH_TOO_LARGE, () -> stubs.produce(request))
                            .metadata())
                    .containsEntry("limit", "1048576");
        }
    }

    @ParameterizedTest
    @EnumSource(value = Compression.class, names = "NONE", mode = EnumSource.Mode.EXCLUDE)
    void aBatchThatDecompressesPastTheLimit(Compression compression) {
        stubs.alter(topic, spec().setMaxBatchBytes(4 << 20));
        var request = to(topic)
                .addBatches(packed(batch(compression, filled(400, 100_000)).build()));

        assertThat(assertRefused(ERROR_REASON_BATCH_TOO_LARGE, () -> stubs.produce(request))
                        .metadata())
                .containsEntry("limit", String.valueOf(32 << 20));
    }

    @Test
    void aRequestWithTooMuchInIt() {
        var records = to(topic).addAllRecords(filled(100_001, 0));
        var headers = to(topic)
                .addAllRecords(Collections.nCopies(
                        51,
                        Record.newBuilder()
                                .addAllHeaders(Collections.nCopies(10_000, Header.getDefaultInstance()))
                                .build()));
        var decompressed = to(topic);
        PackedBatch.Builder large =
                packed(batch(Compression.ZSTD, filled(300, 100_000)).build());
        IntStream.range(0, 5).forEach(partition -> decompressed.addBatches(large.setPartition(partition)));

        for (var request : List.of(records, headers, decompressed)) {
            assertThat(assertRefused(ERROR_REASON_REQUEST_TOO_LARGE, () -> stubs.produce(request))
                            .metadata())
                    .containsKey("limit");
        }
    }

    @Test
    void aRequestPastTheLimitOfTheWire() {
        Throwable thrown = catchThrowableOfType(
                StatusRuntimeException.class, () -> stubs.produce(to(topic).addAllRecords(filled(34, 1 << 20))));

        assertThat(Status.fromThrowable(thrown).getCode()).isEqualTo(Status.Code.RESOURCE_EXHAUSTED);
    }

    static Stream<Named<ByteString>> corruptBatches() {
        ByteString good = good().getData();
        return Stream.of(
                Named.of("no bytes", ByteString.EMPTY),
                Named.of("text", bytes("not a batch ".repeat(20))),
                Named.of("cut short", good.substring(0, good.size() - 1)),
                Named.of("two batches", good.concat(good)),
                Named.of("a changed byte", good.substring(0, good.size() - 2).concat(bytes("?\0"))),
                Named.of("a huge length", forged(header -> header.putInt(LENGTH, Integer.MAX_VALUE))),
                Named.of("a negative length", forged(header -> header.putInt(LENGTH, -1))),
                Named.of("an unknown format", forged(header -> header.put(MAGIC, (byte) 9))),
                Named.of("an unknown codec", forged(header -> header.putShort(ATTRIBUTES, (short) 7))),
                Named.of("gzip that is not", forged(header -> header.putShort(ATTRIBUTES, (short) 1))),
                Named.of("a count at odds with the offsets", forged(header -> header.putInt(RECORD_COUNT, 4))),
                Named.of("a count too low", claiming(2)),
                Named.of("a count too high", claiming(4)),
                Named.of("a count of two billion", claiming(Integer.MAX_VALUE)),
                Named.of("a count of none", claiming(0)));
    }

    @ParameterizedTest
    @MethodSource("corruptBatches")
    void aCorruptBatch(ByteString data) {
        var request = to(topic)
                .addBatches(good())
                .addBatches(PackedBatch.newBuilder().setPartition(1).setData(data));

        assertThat(assertRefused(ERROR_REASON_CORRUPT_BATCH, () -> stubs.produce(request))
                        .metadata())
                .containsEntry("partition", "1");
    }

    @ParameterizedTest(name = "attributes {0}")
    @ValueSource(shorts = {0x10, 0x20})
    void aTransactionalOrControlBatch(short attributes) {
        var request = to(topic)
                .addBatches(
                        PackedBatch.newBuilder().setData(forged(header -> header.putShort(ATTRIBUTES, attributes))));

        assertThatThrownBy(() -> stubs.produce(request)).hasMessageFindingMatch("(?i)transaction|control");
    }

    @ParameterizedTest
    @CsvSource({
        "'partitons: 2', partitons",
        "'partitions: many', partitions",
        "'retention: {time: 7 dogs}', retention.time"
    })
    void aMisspeltOrMistypedYamlField(String line, String field) {
        String name = Stubs.newName();
        String yaml =
                "apiVersion: millrace.io/v1\nkind: Topic\nmetadata: {name: %s}\nspec:\n  %s\n".formatted(name, line);

        CommandResult result =
                SharedServer.process().millrace("apply", "-f", "-").stdin(yaml).run();

        assertThat(result.exitCode()).isNotZero();
        assertThat(result.stderr()).contains(field).doesNotContain("Exception");
        assertRefused(ERROR_REASON_TOPIC_NOT_FOUND, () -> stubs.describe(name));
    }

    private static PackedBatch.Builder good() {
        return packed(batch(Compression.NONE, numbered(0, 3)).build());
    }

    private static ByteString claiming(int records) {
        return forged(header -> header.putInt(RECORD_COUNT, records).putInt(LAST_OFFSET_DELTA, records - 1));
    }

    /** Returns a changed batch of three records whose checksum is right, so that only a deeper check can refuse it. */
    private static ByteString forged(Consumer<ByteBuffer> change) {
        byte[] data = good().getData().toByteArray();
        change.accept(ByteBuffer.wrap(data));
        var checksum = new CRC32C();
        checksum.update(data, ATTRIBUTES, data.length - ATTRIBUTES);
        ByteBuffer.wrap(data).putInt(CHECKSUM, (int) checksum.getValue());
        return ByteString.copyFrom(data);
    }
}
