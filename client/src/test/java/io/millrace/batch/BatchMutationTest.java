package io.millrace.batch;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class BatchMutationTest {
    private static final int[] EDGES = {0, 1, -1, Integer.MAX_VALUE, Integer.MIN_VALUE, 0xFEFFFF0F, 0x80808080};

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("io.millrace.batch.Samples#codecsAndSeeds")
    void aMutantIsRefusedOrReadableByEveryone(Compression compression, long seed) {
        Random random = new Random(seed);
        byte[] original = Samples.bytesOf(
                Samples.builderOf(compression, Samples.records(random, 12, 80)).build(1, (short) 0, 0));
        int refused = 0;
        for (int i = 0; i < 1_500; i++) {
            byte[] mutant = mutate(original, random);
            if (mutant.length >= RecordBatch.HEADER_BYTES && random.nextInt(8) > 0) {
                Samples.reseal(mutant);
            }
            if (isAccepted(mutant)) {
                RecordBatch batch = RecordBatch.at(mutant, 0);
                batch.stamp(0, 0);
                assertThat(batch.hasPlausibleHeader()).isTrue();
                assertThat(Samples.decode(batch)).hasSize(batch.recordCount());
                assertThat(MemoryRecords.readableRecords(batch.buffer()).records())
                        .hasSize(batch.recordCount());
            } else {
                refused++;
                readUnchecked(mutant);
            }
        }
        assertThat(refused).isBetween(300, 1_499);
    }

    private static boolean isAccepted(byte[] bytes) {
        try {
            BatchValidator.check(RecordBatch.of(ByteBuffer.wrap(bytes)), 1 << 20);
            return true;
        } catch (MillraceException e) {
            assertThat(e.reason())
                    .isIn(ErrorReason.ERROR_REASON_CORRUPT_BATCH, ErrorReason.ERROR_REASON_BATCH_TOO_LARGE);
            return false;
        }
    }

    private static void readUnchecked(byte[] bytes) {
        if (bytes.length >= RecordBatch.HEADER_BYTES) {
            try {
                Samples.decode(RecordBatch.at(bytes, 0));
            } catch (MillraceException e) {
                assertThat(e.reason()).isEqualTo(ErrorReason.ERROR_REASON_CORRUPT_BATCH);
            }
        }
    }

    private static byte[] mutate(byte[] original, Random random) {
        byte[] bytes = original.clone();
        do {
            int at = random.nextInt(bytes.length - 4);
            switch (random.nextInt(6)) {
                case 0 -> bytes = Arrays.copyOf(bytes, 5 + random.nextInt(bytes.length + 10));
                case 1 -> ByteBuffer.wrap(bytes).putInt(at, EDGES[random.nextInt(EDGES.length)]);
                case 2 -> System.arraycopy(bytes, at + 1, bytes, at, bytes.length - at - 1);
                case 3 -> bytes[at] = (byte) random.nextInt();
                default -> bytes[at] = (byte) (bytes[at] ^ (1 << random.nextInt(8)));
            }
        } while (random.nextInt(3) == 0);
        return bytes;
    }
}
