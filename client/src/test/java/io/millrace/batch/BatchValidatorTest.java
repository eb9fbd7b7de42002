package io.millrace.batch;

import static io.millrace.v1.ErrorReason.ERROR_REASON_BATCH_TOO_LARGE;
import static io.millrace.v1.ErrorReason.ERROR_REASON_CORRUPT_BATCH;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Header;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class BatchValidatorTest {
    private static final int MAX = 1 << 20;

    @ParameterizedTest(name = "{2}")
    @CsvSource(delimiter = '|', textBlock = """
            16 | 01                           | magic byte is 1
            21 | 0005                         | codec 5 is unknown
            21 | 0008                         | LogAppendTime
            21 | 0040                         | delete horizon
            21 | 8000                         | unknown attribute bits 0x8000
            23 | 00000002                     | last offset delta is 2, but it holds 2 records
            23 | 00000000                     | last offset delta is 0, but it holds 2 records
            27 | fffffffffffffffe             | base timestamp is -2
            35 | 0000000000000009             | max timestamp is 9, but its records' greatest is 0
            43 | 0000000000000001ffff00000000 | epoch -1
            43 | 00000000000000010000ffffffff | sequence -1
            43 | fffffffffffffffe             | producer id is -2
            57 | 00000000                     | at least one record
            57 | ffffffff                     | record count is -1
            57 | 7fffffff                     | record count is 2147483647, but it holds 2
            57 | 00000001                     | record count is 1, but 7 trailing bytes
            """)
    void aHeaderThatLiesIsRefused(int position, String hex, String message) {
        byte[] bytes = Samples.bytesOf(around(2, "0c0000000101000c000002010100"));
        assertThat(check(bytes, MAX)).isEqualTo(14);

        ByteBuffer.wrap(bytes).put(position, HexFormat.of().parseHex(hex));
        Samples.reseal(bytes);

        assertRefused(() -> check(bytes, MAX), ERROR_REASON_CORRUPT_BATCH, message);
    }

    @ParameterizedTest(name = "{1}")
    @CsvSource(delimiter = '|', textBlock = """
            0c000002010100         | offset delta is 1
            0c000300010100         | timestamp is -2
            0e00000001010000       | 1 trailing bytes follow the headers
            0e000000010100         | its length is 7, and 6 bytes are left
            0c000000030100         | key's length is -2
            0c000000017e00         | value's length is 63
            0c000000010101         | header count is -1
            0c000000010102         | end in the middle of a field
            100000000101020101     | header's key is null
            1200000001010202ff01   | header's key is not UTF-8
            ffffffff7f000000010100 | more than 32 bits
            """)
    void aMalformedRecordIsRefused(String hex, String message) {
        assertRefused(() -> BatchValidator.check(around(1, hex), MAX), ERROR_REASON_CORRUPT_BATCH, message);
    }

    @Test
    void anythingButOneIntactBatchIsRefused() {
        byte[] good = Samples.bytesOf(around(1, "0c000000010100"));
        byte[] flipped = good.clone();
        flipped[30]++;

        assertRefused(() -> check(new byte[0], MAX), ERROR_REASON_CORRUPT_BATCH, "too short");
        assertRefused(() -> check(Arrays.copyOf(good, 65), MAX), ERROR_REASON_CORRUPT_BATCH, "declared length");
        assertRefused(() -> check(Arrays.copyOf(good, 70), MAX), ERROR_REASON_CORRUPT_BATCH, "2 trailing bytes");
        assertRefused(() -> check(flipped, MAX), ERROR_REASON_CORRUPT_BATCH, "checksum");
    }

    @Test
    void headersAreLimited() {
        Header header = Header.getDefaultInstance();
        RecordBatch most = single(Compression.NONE, 0, Collections.nCopies(Limits.MAX_RECORD_HEADERS, header));
        RecordBatch more = single(Compression.NONE, 0, Collections.nCopies(Limits.MAX_RECORD_HEADERS + 1, header));

        assertThat(BatchValidator.check(most, MAX)).isPositive();
        assertRefused(() -> BatchValidator.check(more, MAX), ERROR_REASON_CORRUPT_BATCH, "10001 headers");
    }

    @ParameterizedTest
    @EnumSource(Compression.class)
    void aRecordMustFitUncompressed(Compression compression) {
        RecordBatch batch = single(compression, 5_000, List.of());
        int alone = (int) BatchBuilder.sizeAlone(null, new byte[5_000], List.of());

        assertThat(BatchValidator.check(batch, alone)).isEqualTo(alone - RecordBatch.HEADER_BYTES);
        MillraceException refusal = assertRefused(
                () -> BatchValidator.check(batch, alone - 1), ERROR_REASON_BATCH_TOO_LARGE, alone + " bytes");
        assertThat(refusal.metadata()).containsEntry("limit", String.valueOf(alone - 1));
    }

    @ParameterizedTest
    @EnumSource(value = Compression.class, names = "NONE", mode = EnumSource.Mode.EXCLUDE)
    void decompressionStopsAtTheLimit(Compression compression) {
        int overhead = 13;
        RecordBatch full = single(compression, Limits.MAX_BATCH_BYTES - overhead, List.of());
        RecordBatch bomb = single(compression, Limits.MAX_BATCH_BYTES - overhead + 1, List.of());

        assertThat(BatchValidator.check(full, Integer.MAX_VALUE)).isEqualTo(Limits.MAX_BATCH_BYTES);
        assertRefused(
                () -> BatchValidator.check(bomb, Integer.MAX_VALUE), ERROR_REASON_BATCH_TOO_LARGE, "decompresses");
        assertRefused(bomb::records, ERROR_REASON_CORRUPT_BATCH, "decompresses");
    }

    @Test
    void aBombLargerThanAnyArrayIsNeverUnpacked() {
        byte[] frame = Samples.bodyOf(single(Compression.ZSTD, 16 << 20, List.of()));
        ByteBuffer frames = ByteBuffer.allocate(500 * frame.length);
        while (frames.hasRemaining()) {
            frames.put(frame);
        }
        RecordBatch bomb = Samples.around(Compression.ZSTD, 1, frames.array());

        assertRefused(() -> BatchValidator.check(bomb, MAX), ERROR_REASON_BATCH_TOO_LARGE, "decompresses");
    }

    @Test
    void aDeclaredLengthAllocatesNothing() {
        RecordBatch batch = Samples.around(Compression.SNAPPY, 1, HexFormat.of().parseHex("ffffffff070000"));

        assertRefused(batch::records, ERROR_REASON_CORRUPT_BATCH, "declares more than it can hold");
    }

    @ParameterizedTest
    @EnumSource(value = Compression.class, names = "NONE", mode = EnumSource.Mode.EXCLUDE)
    void compressedDataMustEndWithTheBatch(Compression compression) {
        byte[] body = Samples.bodyOf(single(compression, 5_000, List.of()));

        for (int change : new int[] {-1, 1, 20}) {
            RecordBatch batch = Samples.around(compression, 1, Arrays.copyOf(body, body.length + change));
            assertRefused(() -> BatchValidator.check(batch, MAX), ERROR_REASON_CORRUPT_BATCH, "does not decompress");
        }
    }

    private static RecordBatch single(Compression compression, int valueBytes, List<Header> headers) {
        BatchBuilder builder = new BatchBuilder(compression, 0);
        assertThat(builder.tryAppend(0, null, new byte[valueBytes], headers, Integer.MAX_VALUE))
                .isTrue();
        return builder.build();
    }

    private static RecordBatch around(int count, String hex) {
        return Samples.around(Compression.NONE, count, HexFormat.of().parseHex(hex));
    }

    private static int check(byte[] bytes, int maxBatchBytes) {
        return BatchValidator.check(RecordBatch.of(ByteBuffer.wrap(bytes)), maxBatchBytes);
    }

    private static MillraceException assertRefused(Executable action, ErrorReason reason, String message) {
        MillraceException refusal = assertThrows(MillraceException.class, action);
        assertThat(refusal).hasMessageContaining(message);
        assertThat(refusal.reason()).isEqualTo(reason);
        return refusal;
    }
}
