package io.millrace.batch;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BatchBuilderTest {
    private static final byte[] VALUE = new byte[100];

    @Test
    void aRecordThatDoesNotFitChangesNothing() {
        int alone = (int) BatchBuilder.sizeAlone(null, VALUE, List.of());
        BatchBuilder builder = new BatchBuilder(Compression.NONE, 0);

        assertThat(builder.tryAppend(9, null, VALUE, List.of(), alone - 1)).isFalse();
        assertThat(builder.tryAppend(5, null, VALUE, List.of(), alone)).isTrue();
        assertThat(builder.tryAppend(9, null, VALUE, List.of(), alone + 50)).isFalse();

        assertThat(builder.capacity()).isEqualTo(alone);
        RecordBatch batch = builder.build();
        assertThat(batch.sizeInBytes()).isEqualTo(alone);
        assertThat(batch.recordCount()).isEqualTo(1);
        assertThat(batch.maxTimestamp()).isEqualTo(5);
        assertThat(batch.producerId()).isEqualTo(RecordBatch.NO_PRODUCER_ID);
    }

    @ParameterizedTest
    @EnumSource(Compression.class)
    void whatDoesNotShrinkStaysUncompressed(Compression compression) {
        byte[] noise = new byte[500];
        new Random(1).nextBytes(noise);
        BatchBuilder builder = new BatchBuilder(compression, 0);
        builder.tryAppend(0, null, noise, List.of(), 1_000);

        RecordBatch batch = builder.build();

        assertThat(batch.compression()).isEqualTo(Compression.NONE);
        assertThat(Samples.decode(batch).get(0).getValue().toByteArray()).isEqualTo(noise);
    }

    @Test
    void batchesAreFoundAnywhereInAnArray() {
        var records = Samples.records(new Random(1), 20, 100);
        RecordBatch batch = Samples.builderOf(Compression.SNAPPY, records).build();
        ByteBuffer bytes = ByteBuffer.allocate(3 + 2 * batch.sizeInBytes());
        bytes.position(3).put(batch.buffer()).put(batch.buffer()).position(3);
        ByteBuffer both = bytes.slice();

        RecordBatch first = RecordBatch.take(both);
        RecordBatch second = RecordBatch.of(both);
        second.stamp(first.nextOffset(), 4);

        assertThat(Samples.decode(first)).isEqualTo(records);
        assertThat(second.checksumMatches()).isTrue();
        assertThat(Samples.decode(second).get(0).getOffset()).isEqualTo(records.size());
    }

    @Test
    void aHeaderWhoseNumbersOverflowIsNotPlausible() {
        byte[] good = Samples.bytesOf(Samples.around(Compression.NONE, 2, new byte[14]));
        byte[] longest =
                ByteBuffer.wrap(good.clone()).putInt(8, Integer.MAX_VALUE).array();
        byte[] last =
                ByteBuffer.wrap(good.clone()).putLong(0, Long.MAX_VALUE - 1).array();

        assertThat(RecordBatch.at(good, 0).hasPlausibleHeader()).isTrue();
        assertThat(RecordBatch.at(longest, 0).hasPlausibleHeader()).isFalse();
        assertThat(RecordBatch.at(longest, 0).checksumMatches()).isFalse();
        assertThat(RecordBatch.at(last, 0).hasPlausibleHeader()).isFalse();
    }
}
