package io.millrace.broker.tiering;

import java.util.Comparator;
import java.util.Locale;
import java.util.random.RandomGenerator;

/**
 * Names one attempt to upload a range of offsets. No two attempts share a key.
 *
 * @param leaderEpoch the partition's when the attempt began
 * @param nonce the time and a random number
 */
record UploadId(Folder folder, long baseOffset, long nextOffset, int leaderEpoch, String nonce) {
    /** Ends the key of an object that says that a put of the batches may be unfinished. */
    static final String INTENT_SUFFIX = ".begun";

    /** A total order, which is mostly that in which the attempts began. */
    static final Comparator<UploadId> AGE =
            Comparator.comparingInt(UploadId::leaderEpoch).thenComparing(UploadId::nonce);

    static String newNonce(long nowMs, RandomGenerator random) {
        return String.format(Locale.ROOT, "%012x%08x", nowMs, random.nextInt());
    }

    /** The key of the batches, with which the attempt's other keys begin. */
    String key() {
        return folder.keyAt(nextOffset) + "-" + baseOffset + "-" + leaderEpoch + "-" + nonce + ".log";
    }

    String intentKey() {
        return key() + INTENT_SUFFIX;
    }
}
