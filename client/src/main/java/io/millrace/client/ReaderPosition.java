package io.millrace.client;

import io.millrace.api.MillraceException;
import java.util.Objects;

/**
 * How far a reader has come in a partition. Save all three parts, so that a later reader fails with
 * {@code TOPIC_RECREATED} or {@code LOG_DIVERGED} where the offset no longer means what it did.
 *
 * @param offset the next offset to read
 * @param topicId the topic's id, or empty to accept any topic of the name
 * @param leaderEpoch the leader epoch of the last record read, or {@link #NO_LEADER_EPOCH}
 */
public record ReaderPosition(long offset, String topicId, int leaderEpoch) {
    /** The leader epoch of a position from which nothing has been read yet. */
    public static final int NO_LEADER_EPOCH = -1;

    /** Checks that the offset is not negative. */
    public ReaderPosition {
        Objects.requireNonNull(topicId, "topicId");
        if (offset < 0) {
            throw MillraceException.invalidField("offset", "is " + offset + ", and must not be negative");
        }
    }

    /** Returns a bare offset, which is checked only against the partition's range. */
    public static ReaderPosition of(long offset) {
        return new ReaderPosition(offset, "", NO_LEADER_EPOCH);
    }
}
