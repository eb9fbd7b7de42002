package io.millrace.broker.tiering;

import io.millrace.base.Envelope;
import io.millrace.broker.log.EpochHistory;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Says that the records below an offset are deleted, as far as this leader epoch or an earlier one wrote them. It is
 * stored before any object goes, so that a leader with an earlier start, or a restore, can tell deletion from loss.
 */
record StartMarker(Folder folder, long offset, int leaderEpoch) {
    private static final Envelope ENVELOPE = new Envelope("MSTA", 1);

    String key() {
        return folder.keyAt(offset) + "-" + leaderEpoch + ".start";
    }

    void write(ObjectStore store) throws IOException {
        byte[] payload =
                ByteBuffer.allocate(12).putLong(offset).putInt(leaderEpoch).array();
        store.put(key(), ENVELOPE.wrap(payload));
    }

    /** Where it makes a log with this history start. An unclean election may have given its offsets to new records. */
    long startOf(EpochHistory history) {
        if (history.starts().isEmpty() || history.starts().getFirst().getLeaderEpoch() > leaderEpoch) {
            return 0;
        }
        return Math.min(offset, history.endOf(leaderEpoch).orElse(offset));
    }

    boolean isImpliedBy(StartMarker other) {
        return !equals(other) && offset <= other.offset && leaderEpoch <= other.leaderEpoch;
    }
}
