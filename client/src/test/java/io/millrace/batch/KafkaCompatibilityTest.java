package io.millrace.batch;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.millrace.api.Limits;
import io.millrace.v1.Record;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import net.jpountz.lz4.LZ4FrameOutputStream;
import net.jpountz.lz4.LZ4FrameOutputStream.BLOCKSIZE;
import net.jpountz.lz4.LZ4FrameOutputStream.FLG;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.xerial.snappy.Snappy;

class KafkaCompatibilityTest {
    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("io.millrace.batch.Samples#codecsAndSeeds")
    void kafkaReadsWhatWeWrite(Compression compression, long seed) {
        List<Record> records = Samples.records(new Random(seed), 300, seed % 2 == 0 ? 100 : 20_000);
        RecordBatch ours = Samples.builderOf(compression, records).build(7, (short) 3, Integer.MAX_VALUE - 1);
        ours.stamp(0, 9);

        var theirs = MemoryRecords.readableRecords(ours.buffer()).firstBatch();

        theirs.ensureValid();
        assertThat(decodeWithKafka(theirs)).isEqualTo(records);
        assertThat(theirs.compressionType().name()).isEqualTo(compression.name());
        assertThat(theirs.producerId()).isEqualTo(7);
        assertThat(theirs.producerEpoch()).isEqualTo((short) 3);
        assertThat(theirs.lastSequence()).isEqualTo(ours.lastSequence());
        assertThat(theirs.partitionLeaderEpoch()).isEqualTo(9);
        assertThat(theirs.nextOffset()).isEqualTo(ours.nextOffset());
        assertThat(theirs.maxTimestamp()).isEqualTo(ours.maxTimestamp());
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("io.millrace.batch.Samples#codecsAndSeeds")
    void weReadWhatKafkaWrites(Compression compression, long seed) {
        List<Record> records = Samples.records(new Random(seed), 300, seed % 2 == 0 ? 100 : 20_000);

        RecordBatch batch = RecordBatch.of(encodeWithKafka(compression, records));

        assertThat(batch.compression()).isEqualTo(compression);
        assertThat(Samples.decode(batch)).isEqualTo(records);
        assertThat(BatchValidator.check(batch, Limits.MAX_BATCH_BYTES))
                .isEqualTo(Samples.builderOf(compression, records).sizeInBytes() - RecordBatch.HEADER_BYTES);
    }

    @ParameterizedTest
    @EnumSource(Compression.class)
    void kafkaReadsWhatCompactionLeaves(Compression compression) {
        List<Record> records = Samples.records(new Random(1), 300, 100);
        RecordBatch whole = Samples.builderOf(compression, records).build(7, (short) 3, 11);

        for (RecordBatch ours : List.of(
                CompactedBatches.retain(whole, record -> record.offset() % 7 < 3),
                CompactedBatches.retain(whole, record -> false),
                CompactedBatches.filler(0, records.size(), 9))) {
            var theirs = MemoryRecords.readableRecords(ours.buffer()).firstBatch();
            theirs.ensureValid();
            assertThat(theirs.nextOffset()).isEqualTo(records.size());
            assertThat(theirs.lastSequence()).isEqualTo(ours.isFiller() ? -1 : whole.lastSequence());
            assertThat(decodeWithKafka(theirs))
                    .isEqualTo(records.stream()
                            .filter(record -> ours.recordCount() > 0 && record.getOffset() % 7 < 3)
                            .toList());
        }
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3, 4})
    void uncompressedBatchesAreTheSameBytes(long seed) {
        List<Record> records = Samples.records(new Random(seed), 300, 300);

        assertThat(Samples.builderOf(Compression.NONE, records)
                        .build(7, (short) 3, 11)
                        .buffer())
                .isEqualTo(encodeWithKafka(Compression.NONE, records));
    }

    @Test
    void bothSidesSeeTheAppendTimeOnEveryRecord() {
        RecordBatch batch = Samples.builderOf(Compression.LZ4, Samples.records(new Random(1), 50, 100))
                .build();

        batch.stampAppendTime(42);

        var theirs = MemoryRecords.readableRecords(batch.buffer()).firstBatch();
        theirs.ensureValid();
        assertThat(theirs.timestampType()).isEqualTo(TimestampType.LOG_APPEND_TIME);
        assertThat(Samples.decode(batch))
                .isEqualTo(decodeWithKafka(theirs))
                .allMatch(record -> record.getTimestampMs() == 42);
    }

    @Test
    void readsTheFramingsOfOtherClients() throws IOException {
        List<Record> records = Samples.records(new Random(5), 300, 5_000).stream()
                .map(record -> record.toBuilder().setTimestampMs(0).build())
                .toList();
        byte[] plain =
                Samples.bodyOf(Samples.builderOf(Compression.NONE, records).build());
        var lz4 = new ByteArrayOutputStream();
        try (OutputStream out = new LZ4FrameOutputStream(
                lz4,
                BLOCKSIZE.SIZE_4MB,
                plain.length,
                FLG.Bits.BLOCK_INDEPENDENCE,
                FLG.Bits.BLOCK_CHECKSUM,
                FLG.Bits.CONTENT_CHECKSUM,
                FLG.Bits.CONTENT_SIZE)) {
            out.write(plain);
        }
        var gzip = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(gzip)) {
            out.write(plain);
        }
        byte[] gzipWithExtraAndName = ByteBuffer.allocate(gzip.size() + 6)
                .put(gzip.toByteArray(), 0, 10)
                .put(3, (byte) 0x0C)
                .put(new byte[] {2, 0, 0, 7, 'f', 0})
                .put(gzip.toByteArray(), 10, gzip.size() - 10)
                .array();

        assertThat(List.of(
                        Samples.around(Compression.SNAPPY, records.size(), Snappy.compress(plain)),
                        Samples.around(Compression.LZ4, records.size(), lz4.toByteArray()),
                        Samples.around(Compression.GZIP, records.size(), gzipWithExtraAndName)))
                .allSatisfy(batch -> assertThat(Samples.decode(batch)).isEqualTo(records));
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3})
    void keysLandWhereKafkaPutsThem(long seed) {
        Random random = new Random(seed);
        for (int i = 0; i < 10_000; i++) {
            byte[] key = new byte[random.nextInt(40)];
            random.nextBytes(key);
            int partitions = 1 + random.nextInt(Limits.MAX_TOPIC_PARTITIONS);

            assertThat(KeyPartitioner.partition(key, partitions))
                    .isEqualTo(BuiltInPartitioner.partitionForKey(key, partitions));
        }
    }

    private static ByteBuffer encodeWithKafka(Compression compression, List<Record> records) {
        SimpleRecord[] simple = records.stream()
                .map(record -> new SimpleRecord(
                        record.getTimestampMs(),
                        record.hasKey() ? record.getKey().toByteArray() : null,
                        record.hasValue() ? record.getValue().toByteArray() : null,
                        record.getHeadersList().stream()
                                .map(h -> new RecordHeader(
                                        h.getKey(), h.hasValue() ? h.getValue().toByteArray() : null))
                                .toArray(Header[]::new)))
                .toArray(SimpleRecord[]::new);
        var codec = org.apache.kafka.common.compress.Compression.of(
                        compression.name().toLowerCase(Locale.ROOT))
                .build();
        return MemoryRecords.withIdempotentRecords(codec, 7, (short) 3, 11, simple)
                .buffer();
    }

    private static List<Record> decodeWithKafka(org.apache.kafka.common.record.internal.RecordBatch batch) {
        List<Record> records = new ArrayList<>();
        for (var theirs : batch) {
            Record.Builder record =
                    Record.newBuilder().setOffset(theirs.offset()).setTimestampMs(theirs.timestamp());
            if (theirs.hasKey()) {
                record.setKey(ByteString.copyFrom(theirs.key()));
            }
            if (theirs.hasValue()) {
                record.setValue(ByteString.copyFrom(theirs.value()));
            }
            for (Header header : theirs.headers()) {
                var copy = record.addHeadersBuilder().setKey(header.key());
                if (header.value() != null) {
                    copy.setValue(ByteString.copyFrom(header.value()));
                }
            }
            records.add(record.build());
        }
        return records;
    }
}
