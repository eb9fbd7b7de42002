package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.v1.PackedBatch;
import io.millrace.v1.Record;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Short ways to make records and batches, and to look at them. */
final class Records {
    private Records() {}

    static ByteString bytes(String text) {
        return ByteString.copyFromUtf8(text);
    }

    static Record record(String value) {
        return Record.newBuilder().setValue(bytes(value)).build();
    }

    static Record keyed(String key, String value) {
        return record(value).toBuilder().setKey(bytes(key)).build();
    }

    /** Returns {@code count} records of {@code size} zeros. */
    static List<Record> filled(int count, int size) {
        return Collections.nCopies(
                count,
                Record.newBuilder()
                        .setValue(ByteString.copyFrom(new byte[size]))
                        .build());
    }

    /** Returns records with the values "record FROM" up to, but not including, "record TO". */
    static List<Record> numbered(int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(number -> record("record " + number))
                .toList();
    }

    static List<String> valuesOf(List<Record> records) {
        return records.stream().map(each -> each.getValue().toStringUtf8()).toList();
    }

    static BatchBuilder batch(Compression compression, List<Record> records) {
        var builder = new BatchBuilder(compression, 1024);
        for (Record each : records) {
            assertThat(builder.tryAppend(1_000, null, each.getValue(), each.getHeadersList(), 1 << 30))
                    .isTrue();
        }
        return builder;
    }

    static PackedBatch.Builder packed(RecordBatch batch) {
        return PackedBatch.newBuilder().setData(ByteString.copyFrom(batch.buffer()));
    }
}
