package io.millrace.batch;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Maps a key to the partition that Kafka's Java client chooses for it: by its 32-bit MurmurHash2. */
public final class KeyPartitioner {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int SEED = 0x9747B28C;
    private static final int MULTIPLIER = 0x5BD1E995;

    private KeyPartitioner() {}

    /** Returns the key's partition in a topic that has {@code partitions} of them. */
    public static int partition(byte[] key, int partitions) {
        return (murmur2(key) & Integer.MAX_VALUE) % partitions;
    }

    private static int murmur2(byte[] key) {
        int hash = SEED ^ key.length;
        int tail = key.length & ~3;
        for (int i = 0; i < tail; i += Integer.BYTES) {
            int word = (int) INT.get(key, i) * MULTIPLIER;
            hash = (hash * MULTIPLIER) ^ ((word ^ (word >>> 24)) * MULTIPLIER);
        }
        if (tail < key.length) {
            for (int i = tail; i < key.length; i++) {
                hash ^= Byte.toUnsignedInt(key[i]) << (8 * (i - tail));
            }
            hash *= MULTIPLIER;
        }
        hash = (hash ^ (hash >>> 13)) * MULTIPLIER;
        return hash ^ (hash >>> 15);
    }
}
