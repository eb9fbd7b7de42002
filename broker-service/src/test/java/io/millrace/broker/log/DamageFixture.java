package io.millrace.broker.log;

import java.io.IOException;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Timeout;

/** A log to damage, and ways to do so. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class DamageFixture {
    static final int RECORDS = 400;

    static LongStream seeds() {
        return LongStream.range(0, 150);
    }

    static LogRig checkpointed(long seed) throws IOException {
        LogRig rig = new LogRig(seed);
        rig.fill(RECORDS);
        rig.checkpoint();
        return rig;
    }

    static byte[] mutate(byte[] bytes, SplittableRandom random) {
        int at = random.nextInt(bytes.length);
        int length = random.nextInt(1, Math.min(100, bytes.length - at) + 1);
        switch (random.nextInt(6)) {
            case 0 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
            case 1 -> Arrays.fill(bytes, at, at + length, (byte) (random.nextBoolean() ? 0 : -1));
            case 2 -> System.arraycopy(bytes, random.nextInt(bytes.length - length + 1), bytes, at, length);
            case 3 -> random.nextBytes(bytes);
            case 4 -> {
                return Arrays.copyOf(bytes, at);
            }
            default -> {
                return Arrays.copyOf(bytes, bytes.length + length);
            }
        }
        return bytes;
    }
}
