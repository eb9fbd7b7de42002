package io.millrace.broker.consume;

import io.millrace.v1.Ack;
import org.jspecify.annotations.Nullable;

/**
 * What a stream remembers of a partition's name beyond one lane, so as to know a late Ack from a wrong one.
 *
 * <p>An Ack need not name its epoch. After a reset, or on a topic created again, one for the old deliveries could
 * therefore pass for one for the new, and commit records that the member has not reached. So the new lane is held
 * back until the old deliveries are acknowledged.
 */
final class Track {
    @Nullable
    Lane lane;

    private long highestOffset = -1;
    private @Nullable Debt debt;
    private boolean namesEpochs;

    private record Debt(long offset, long epoch, long resets, String topicId) {}

    /** The highest next_offset that was ever delivered, or -1. */
    long highestOffset() {
        return highestOffset;
    }

    boolean owes() {
        return debt != null;
    }

    boolean holdsBack(Lane next) {
        return debt != null
                && !namesEpochs
                && (debt.resets() != next.resets || !debt.topicId().equals(next.partition.topicId()));
    }

    void delivered(long nextOffset) {
        highestOffset = Math.max(highestOffset, nextOffset);
    }

    /** Call it before the lane is closed. */
    void retire(Lane ended) {
        lane = null;
        if (ended.owedOffset() >= 0 && !ended.releasedByMember) {
            debt = new Debt(ended.owedOffset(), ended.epoch, ended.resets, ended.partition.topicId());
        }
    }

    /** Notes any Ack that is not wrong. */
    void acknowledged(Ack ack) {
        namesEpochs = ack.hasEpoch();
        if (debt != null && ack.getNextOffset() >= debt.offset()) {
            debt = null;
        }
    }

    void released(long epoch) {
        if (debt != null && epoch >= debt.epoch()) {
            debt = null;
        }
    }
}
