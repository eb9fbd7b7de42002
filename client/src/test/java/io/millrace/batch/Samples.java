package io.millrace.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import io.millrace.v1.Header;
import io.millrace.v1.Record;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.junit.jupiter.params.provider.Arguments;

/** Random records, and ways to pack, unpack and forge batches of them. */
final class Samples {
    private static final String[] HEADER_KEYS = {"", "trace", "trace", "größe", "鍵", "🔑"};

    private Samples() {}

    static Stream<Arguments> codecsAndSeeds() {
        return Arrays.stream(Compression.values())
                .flatMap(codec -> LongStream.range(0, 8).mapToObj(seed -> Arguments.of(codec, seed)));
    }

    static List<Record> records(Random random, int maxCount, int maxFieldBytes) {
        List<Record> records = new ArrayList<>();
        int count = 1 + random.nextInt(maxCount);
        for (int i = 0; i < count; i++) {
            Record.Builder record = Record.newBuilder().setOffset(i);
            record.setTimestampMs(random.nextInt(8) == 0 ? random.nextLong() >>> 1 : 1_000_000 + random.nextInt(500));
            if (random.nextBoolean()) {
                record.setKey(bytes(random, 20));
            }
            if (random.nextInt(8) > 0) {
                record.setValue(bytes(random, maxFieldBytes));
            }
            while (random.nextInt(3) == 0) {
                Header.Builder header = record.addHeadersBuilder();
                header.setKey(HEADER_KEYS[random.nextInt(HEADER_KEYS.length)]);
                if (random.nextBoolean()) {
                    header.setValue(bytes(random, 200));
                }
            }
            records.add(record.build());
        }
        return records;
    }

    private static ByteString bytes(Random random, int max) {
        byte[] bytes = new byte[random.nextInt(5) == 0 ? 0 : random.nextInt(max)];
        if (random.nextInt(4) == 0) {
            random.nextBytes(bytes);
        } else {
            Arrays.fill(bytes, (byte) random.nextInt());
        }
        return ByteString.copyFrom(bytes);
    }

    static BatchBuilder builderOf(Compression compression, List<Record> records) {
        BatchBuilder builder = new BatchBuilder(compression, 0);
        for (Record record : records) {
            ByteString key = record.hasKey() ? record.getKey() : null;
            ByteString value = record.hasValue() ? record.getValue() : null;
            boolean fits = record.getOffset() % 2 == 0
                    ? builder.tryAppend(record.getTimestampMs(), key, value, record.getHeadersList(), Integer.MAX_VALUE)
                    : builder.tryAppend(
                            record.getTimestampMs(),
                            key == null ? null : key.toByteArray(),
                            value == null ? null : value.toByteArray(),
                            record.getHeadersList(),
                            Integer.MAX_VALUE);
            if (!fits) {
                throw new AssertionError("a sample did not fit");
            }
        }
        return builder;
    }

    static List<Record> decode(RecordBatch batch) {
        List<Record> records = new ArrayList<>();
        for (RecordCursor at = batch.records(); at.next(); ) {
            Record.Builder record = Record.newBuilder().setOffset(at.offset()).setTimestampMs(at.timestamp());
            if (at.keyLength() >= 0) {
                record.setKey(ByteString.copyFrom(at.array(), at.keyStart(), at.keyLength()));
            }
            if (at.valueLength() >= 0) {
                record.setValue(ByteString.copyFrom(at.array(), at.valueStart(), at.valueLength()));
            }
            while (at.nextHeader()) {
                Header.Builder header = record.addHeadersBuilder();
                header.setKey(new String(at.array(), at.headerKeyStart(), at.headerKeyLength(), UTF_8));
                if (at.headerValueLength() >= 0) {
                    header.setValue(ByteString.copyFrom(at.array(), at.headerValueStart(), at.headerValueLength()));
                }
            }
            records.add(record.build());
        }
        return records;
    }

    static byte[] bytesOf(RecordBatch batch) {
        return ByteString.copyFrom(batch.buffer()).toByteArray();
    }

    static byte[] bodyOf(RecordBatch batch) {
        return Arrays.copyOfRange(bytesOf(batch), RecordBatch.HEADER_BYTES, batch.sizeInBytes());
    }

    /** Returns a batch with a correct length and checksum around any body, whose records all have timestamp 0. */
    static RecordBatch around(Compression compression, int count, byte[] body) {
        byte[] array = new byte[RecordBatch.HEADER_BYTES + body.length];
        System.arraycopy(body, 0, array, RecordBatch.HEADER_BYTES, body.length);
        RecordBatch batch = RecordBatch.withHeader(array, array.length, compression, count, 0, 0);
        batch.stampProducer(-1, (short) -1, -1);
        return batch;
    }

    /** Makes the length and the checksum right again after a change. */
    static void reseal(byte[] batch) {
        CRC32C crc = new CRC32C();
        crc.update(batch, 21, batch.length - 21);
        ByteBuffer.wrap(batch).putInt(8, batch.length - 12).putInt(17, (int) crc.getValue());
    }
}
