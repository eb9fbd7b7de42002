package io.millrace.bench.load;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** The client JVM of the benchmark of compaction. It does one step and ends, with exit code 1 if that fails. */
public final class KeyedLoad {
    static final String TOPIC = "keyed";
    static final int SEGMENT_BYTES = 128 << 20;
    /** Both the age at which a segment is closed, and the greatest lag of compaction. */
    static final int SHORT_MS = 100;

    // The key of each offset. All but the last, which only closes a segment, come twice.
    private final int[] keyAt;
    private final int[] lastOffsetOf;
    private int verified;

    /** One system's client, for a topic of one partition. */
    interface Client {
        /** Creates the topic without compaction. */
        void create() throws Exception;

        /** Writes the records of these offsets. */
        void write(KeyedLoad load, int from, int to) throws Exception;

        void shortenSegments() throws Exception;

        void switchToCompaction() throws Exception;

        /** Gives every record to {@link KeyedLoad#verify}, until that has seen the last. */
        void read(KeyedLoad load);
    }

    private KeyedLoad(int keys) {
        keyAt = new int[2 * keys + 1];
        var random = new SplittableRandom(1);
        for (int offset = 0; offset < 2 * keys; offset++) {
            int other = random.nextInt(offset + 1);
            keyAt[offset] = keyAt[other];
            keyAt[other] = offset / 2;
        }
        keyAt[2 * keys] = keys;
        lastOffsetOf = new int[keys + 1];
        for (int offset = 0; offset < keyAt.length; offset++) {
            lastOffsetOf[keyAt[offset]] = offset;
        }
    }

    /** Takes the client's kind, the server's address, the step, and the number of keys. */
    public static void main(String[] args) {
        try {
            Client client = ClientKind.valueOf(args[0]) == ClientKind.KAFKA
                    ? new KafkaKeyedClient(args[1])
                    : new MillraceKeyedClient(args[1]);
            switch (args[2]) {
                case "write" -> new KeyedLoad(Integer.parseInt(args[3])).writeAll(client);
                case "compact" -> client.switchToCompaction();
                case "verify" -> client.read(new KeyedLoad(Integer.parseInt(args[3])));
                default -> throw new IllegalArgumentException("Unknown step " + args[2]);
            }
        } catch (Exception e) {
            Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
            System.exit(1);
        }
        System.exit(0);
    }

    /** Kafka compacts no active segment, and closes one only when a record comes. */
    private void writeAll(Client client) throws Exception {
        client.create();
        client.write(this, 0, keyAt.length - 1);
        client.shortenSegments();
        Thread.sleep(10 * SHORT_MS);
        client.write(this, keyAt.length - 1, keyAt.length);
    }

    byte[] key(int offset) {
        return sixteenBytes(keyAt[offset]);
    }

    byte[] value(int offset) {
        return sixteenBytes(offset);
    }

    /** Throws unless this is the last record of its key, and returns whether the log ends with it. */
    boolean verify(long offset, byte @Nullable [] key, byte @Nullable [] value) {
        int at = Math.toIntExact(offset);
        if (lastOffsetOf[keyAt[at]] != at || !Arrays.equals(key, key(at)) || !Arrays.equals(value, value(at))) {
            throw new IllegalStateException("Offset " + offset + " is not the last record of its key, as written");
        }
        verified++;
        if (at == keyAt.length - 1 && verified != lastOffsetOf.length) {
            throw new IllegalStateException(verified + " keys are left of " + lastOffsetOf.length);
        }
        return at == keyAt.length - 1;
    }

    private static byte[] sixteenBytes(int number) {
        return ByteBuffer.allocate(16)
                .putLong(number * 0x9E3779B97F4A7C15L)
                .putLong(number)
                .array();
    }
}
