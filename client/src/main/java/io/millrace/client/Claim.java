package io.millrace.client;

import io.millrace.api.Text;
import io.millrace.v1.Ack;
import io.millrace.v1.AssignedPartition;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.Release;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A member's hold on one partition in one epoch: what it has handed out, and what of that is done and committed.
 * {@link Claims}' lock guards it.
 */
final class Claim {
    /** An offset to commit. A later mark has a higher number, and one without metadata keeps what is stored. */
    record Mark(
            long number,
            long offset,
            int leaderEpoch,
            @Nullable String metadata) {}

    final Claims owner;
    final AssignedPartition assigned;

    /** Where fetching stands. Only the records that were read through this very object can be acknowledged. */
    ReadPositions.Partition reading;

    boolean revoking;
    /** From when the application hears of the partition until it has heard of its revocation. */
    boolean inUse;

    boolean released;
    boolean ended;

    private long handedOut;
    private long handedOutBefore;
    private long done;
    /** Every record before this offset has been handed out. It can lie past the last of them. */
    private long readTo;

    private int readToEpoch;
    private Mark wanted;
    private Mark sent;
    private Mark stored;

    Claim(Claims owner, AssignedPartition assigned) {
        this.owner = owner;
        this.assigned = assigned;
        int leaderEpoch = assigned.hasLeaderEpoch() ? assigned.getLeaderEpoch() : ReaderPosition.NO_LEADER_EPOCH;
        wanted = new Mark(0, assigned.getOffset(), leaderEpoch, null);
        sent = wanted;
        stored = wanted;
        reading = startAtWanted();
    }

    Mark wanted() {
        return wanted;
    }

    Mark sent() {
        return sent;
    }

    Mark stored() {
        return stored;
    }

    void handOut(ConsumerRecord record) {
        handedOutBefore = handedOut;
        handedOut = record.offset() + 1;
    }

    /** Undoes the last {@link #handOut}. */
    void takeBack() {
        handedOut = handedOutBefore;
    }

    /** Returns false if that changes nothing. Without metadata, a record counts only once. */
    boolean acknowledge(ConsumerRecord record, @Nullable String metadata) {
        long next = record.offset() + 1;
        if (!holds(record) || next < done || (next == done && metadata == null)) {
            return false;
        }
        done = next;
        if (next >= wanted.offset()) {
            want(next, record.leaderEpoch, Objects.requireNonNullElse(metadata, ""));
        } else {
            want(wanted.offset(), wanted.leaderEpoch(), Objects.requireNonNullElse(metadata, ""));
        }
        passEmptyOffsets();
        return true;
    }

    /** Notes that a transaction has committed the offset after this record, so that no Ack is needed. */
    void storedByTransaction(ConsumerRecord record) {
        long next = record.offset() + 1;
        if (holds(record) && next > wanted.offset()) {
            done = next;
            want(next, record.leaderEpoch, "");
            sent = wanted;
            stored = wanted;
            passEmptyOffsets();
        }
    }

    /** Returns whether the partition has been neither lost nor reset since the record came. */
    boolean holds(ConsumerRecord record) {
        return !ended && reading.equals(record.source);
    }

    /** Starts again at the first record that was handed out and is not done, if there is one. */
    void rewind() {
        if (handedOut > done) {
            reading = startAtWanted();
        }
    }

    /** Is called when no record that was read waits to be handed out. */
    void caughtUpWithReading() {
        readTo = reading.offset;
        readToEpoch = reading.leaderEpoch;
        passEmptyOffsets();
    }

    /** Starts again at {@code offset}, or at the first record that is not done if that is earlier. */
    void goBackTo(long offset) {
        if (offset < wanted.offset()) {
            want(offset, ReaderPosition.NO_LEADER_EPOCH, "");
        }
        reading = startAtWanted();
    }

    boolean isDrained() {
        return done >= handedOut && isStored();
    }

    boolean isStored() {
        return stored.number() == wanted.number();
    }

    /** One Ack is in flight at a time, so that a Committed tells which one is durable. */
    boolean hasRequest() {
        return !ended
                && (isStored() ? revoking && !inUse && !released && isDrained() : sent.number() == stored.number());
    }

    ConsumeRequest takeRequest() {
        if (isStored()) {
            return release();
        }
        sent = wanted;
        Ack.Builder ack = Ack.newBuilder()
                .setTopic(assigned.getTopic())
                .setPartition(assigned.getPartition())
                .setEpoch(assigned.getEpoch())
                .setNextOffset(sent.offset())
                .setMetadata(Objects.requireNonNullElse(sent.metadata(), ""))
                .setKeepMetadata(sent.metadata() == null);
        if (sent.leaderEpoch() >= 0) {
            ack.setLeaderEpoch(sent.leaderEpoch());
        }
        return ConsumeRequest.newBuilder().setAck(ack).build();
    }

    void committed(long offset) {
        if (offset == sent.offset()) {
            stored = sent;
        }
    }

    @Override
    public String toString() {
        return "partition " + assigned.getPartition() + " of topic " + Text.quote(assigned.getTopic());
    }

    private ConsumeRequest release() {
        released = true;
        return ConsumeRequest.newBuilder()
                .setRelease(Release.newBuilder()
                        .setTopic(assigned.getTopic())
                        .setPartition(assigned.getPartition())
                        .setEpoch(assigned.getEpoch()))
                .build();
    }

    /** A log can end in offsets that hold no record, and the lag would then never reach zero. */
    private void passEmptyOffsets() {
        if (done >= handedOut && readTo > wanted.offset() && !released) {
            want(readTo, readToEpoch, wanted.metadata());
        }
    }

    private void want(long offset, int leaderEpoch, @Nullable String metadata) {
        wanted = new Mark(wanted.number() + 1, offset, leaderEpoch, metadata);
    }

    private ReadPositions.Partition startAtWanted() {
        done = wanted.offset();
        handedOut = done;
        readTo = done;
        return new ReadPositions.Partition(this, wanted.offset(), wanted.leaderEpoch());
    }
}
