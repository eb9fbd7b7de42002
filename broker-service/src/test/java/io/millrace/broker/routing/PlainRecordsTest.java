package io.millrace.broker.routing;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.Header;
import io.millrace.v1.Record;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class PlainRecordsTest {
    static LongStream seeds() {
        return LongStream.range(0, 100);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void protobufReadsAsManyRecordsAsFit(long seed) throws IOException {
        SplittableRandom random = new SplittableRandom(seed);
        long baseOffset = random.nextLong(1L << random.nextInt(1, 50));
        BatchBuilder builder = new BatchBuilder(random.nextBoolean() ? Compression.NONE : Compression.GZIP, 64);
        List<Record> records = new ArrayList<>();
        for (int i = random.nextInt(1, 60); i > 0; i--) {
            Record record = record(random, baseOffset + records.size());
            records.add(record);
            builder.tryAppend(
                    record.hasTimestampMs() ? record.getTimestampMs() : RecordBatch.NO_TIMESTAMP,
                    record.hasKey() ? record.getKey() : null,
                    record.hasValue() ? record.getValue() : null,
                    record.getHeadersList(),
                    Integer.MAX_VALUE);
        }
        RecordBatch batch = builder.build();
        batch.stamp(baseOffset, 0);
        int first = random.nextInt(records.size());
        int maxBytes = random.nextInt(1, 10_000);

        PlainRecords encoder = new PlainRecords(
                FetchResponse.RECORDS_FIELD_NUMBER, Integer.MAX_VALUE, maxBytes, batch.sizeInBytes(), List.of());
        long reached = encoder.add(batch, baseOffset + first);

        int end = first + 1;
        while (end < records.size() && sizeOf(records.subList(first, end + 1)) <= maxBytes) {
            end++;
        }
        FetchResponse head =
                FetchResponse.newBuilder().setNextOffset(baseOffset + end).build();
        assertThat(reached).isEqualTo(baseOffset + end);
        assertThat(encoder.count()).isEqualTo(end - first);
        assertThat(encoder.lastOffset()).isEqualTo(baseOffset + end - 1);
        assertThat(FetchResponse.parseFrom(head.toByteString().concat(ByteString.copyFrom(encoder.encoded()))))
                .isEqualTo(head.toBuilder()
                        .addAllRecords(records.subList(first, end))
                        .build());
    }

    private static int sizeOf(List<Record> records) {
        return FetchResponse.newBuilder().addAllRecords(records).build().getSerializedSize();
    }

    private static Record record(SplittableRandom random, long offset) {
        Record.Builder record = Record.newBuilder().setOffset(offset);
        if (random.nextBoolean()) {
            record.setKey(bytes(random));
        }
        if (random.nextInt(5) > 0) {
            record.setValue(bytes(random));
        }
        if (random.nextInt(5) > 0) {
            record.setTimestampMs(random.nextLong(1L << random.nextInt(45)));
        }
        for (int i = random.nextInt(4); i > 0; i--) {
            Header.Builder header = record.addHeadersBuilder().setKey("ключ" + random.nextInt(2));
            if (random.nextBoolean()) {
                header.setValue(bytes(random));
            }
        }
        return record.build();
    }

    private static ByteString bytes(SplittableRandom random) {
        byte[] bytes = new byte[random.nextInt(1 << random.nextInt(10))];
        random.nextBytes(bytes);
        return ByteString.copyFrom(bytes);
    }
}
