package io.millrace.broker.replication;

import io.millrace.api.ByteStrings;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.LogStart;
import io.millrace.internal.v1.FollowerMessage;
import io.millrace.internal.v1.Invitation;
import io.millrace.internal.v1.LeaderMessage;
import io.millrace.internal.v1.LogEnd;
import io.millrace.internal.v1.Opening;
import io.millrace.internal.v1.Progress;
import io.millrace.internal.v1.Push;
import io.millrace.internal.v1.SessionId;
import java.io.IOException;
import java.lang.System.Logger;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Follows a partition's leader, or waits for it to have one. */
final class Follower implements Role {
    private static final Logger LOG = System.getLogger(Follower.class.getName());

    private final ReplicaContext replica;
    private final Log log;
    private @Nullable Session session;

    private static final class Session {
        final SessionId id;
        final InboundStream stream;
        final long epochStart;
        Progress reported;
        long leaderStart;
        long leaderUploaded;
        // Open to readers while this replica is in the ISR.
        @Nullable
        HighWatermark highWatermark;

        Session(SessionId id, InboundStream stream, long epochStart, Progress reported) {
            this.id = id;
            this.stream = stream;
            this.epochStart = epochStart;
            this.reported = reported;
        }
    }

    /**
     * What the log needs before it can follow.
     *
     * @param endOffset where it ends afterwards
     */
    record Correction(ReplicaLog.Surgery surgery, long endOffset) {}

    Follower(ReplicaContext replica) {
        this.replica = replica;
        log = replica.stored.log();
    }

    /**
     * Takes a message of the current epoch's leader. For an invitation that the log cannot accept as it is, returns
     * the correction, after which the invitation is to be given again.
     */
    @Nullable
    Correction receive(LeaderMessage message, InboundStream stream) {
        SessionId id = message.getSession();
        Session now = session;
        if (message.hasInvitation()
                && id.getNumber() > replica.lastSession
                && message.getInvitation().getEpochsCount() > 0) {
            endSession(null);
            if (wouldSkipToAnotherStore(message.getInvitation(), stream.peer())) {
                stream.refuse(id, "it has another object store", replica.loop);
                return null;
            }
            Correction correction = correctionFor(message.getInvitation());
            if (correction == null) {
                open(id, message.getInvitation(), stream);
            }
            return correction;
        }
        if (message.hasPush() && now != null && now.id.equals(id) && now.stream.equals(stream)) {
            append(now, message.getPush());
        } else {
            stream.refuse(id, "that session is over", replica.loop);
        }
        return null;
    }

    /** Such a copy would count as complete without being able to serve the records below it. */
    private boolean wouldSkipToAnotherStore(Invitation invitation, int leader) {
        return invitation.getTieredOffsets() > 0
                && log.endOffset() < invitation.getLogStartOffset()
                && !replica.tiers.sharesStoreWith(leader);
    }

    /** Goes by the epochs alone, never by this replica's high watermark, which may lag what is committed. */
    private @Nullable Correction correctionFor(Invitation invitation) {
        EpochHistory mine = log.reader().epochs();
        EpochHistory theirs = new EpochHistory(invitation.getEpochsList());
        OptionalLong agreed = mine.agreementWith(theirs, log.endOffset());
        long first = invitation.getLogStartOffset();
        long offset = Math.max(first, agreed.orElse(first));
        boolean agrees = agreed.isPresent() && agreed.getAsLong() >= Math.max(first, log.startOffset());
        long horizon = invitation.getCompactionHorizon();
        // A replica that is assigned anew may have kept an old log, of which the horizon knows nothing.
        boolean isOutdated = replica.assignment.isNewCopy(replica.neighbours.self())
                && log.compaction().isBehind(horizon);
        boolean continues = !isOutdated && log.compaction().canContinueAt(offset, theirs, horizon);
        if (offset == log.endOffset() && continues && (agrees || mine.starts().isEmpty())) {
            return null;
        }
        boolean keepsPrefix = agrees && continues;
        long end = agrees && !continues ? first : offset;
        LOG.log(
                Logger.Level.INFO,
                (keepsPrefix ? "Truncating " : "Restarting ") + replica.name + " at offset " + end + " to follow its"
                        + " leader; it ended at " + log.endOffset());
        long restart = keepsPrefix ? first : end;
        // Above the leader's first offset, the store holds what this log had left to it, and nothing else is known to.
        long earliest = Math.max(first - invitation.getTieredOffsets(), restart > first ? log.earliestOffset() : 0);
        LogStart start = new LogStart(Math.min(earliest, restart), restart);
        return new Correction(
                closing -> {
                    // Asked again, as a swap or a move of the start may have been under way.
                    int position = keepsPrefix
                                    && end >= closing.startOffset()
                                    && closing.compaction().canContinueAt(end, theirs, horizon)
                            ? closing.reader().positionOf(end)
                            : -1;
                    if (position >= 0) {
                        closing.closeForSurgery().truncate(end, position);
                    } else {
                        closing.closeForSurgery()
                                .restartAt(start, invitation.getEpochsList(), invitation.getEarlierProducersList());
                    }
                },
                end);
    }

    private void open(SessionId id, Invitation invitation, InboundStream stream) {
        replica.lastSession = id.getNumber();
        replica.leaderHorizon = invitation.getCompactionHorizon();
        log.compaction().follow(replica.leaderHorizon);
        Session opened =
                new Session(id, stream, invitation.getEpochsList().getLast().getOffset(), progress());
        session = opened;
        replica.followed = stream;
        if (markEpoch(opened)) {
            Opening.Builder opening = Opening.newBuilder()
                    .setIncarnation(replica.neighbours.incarnation())
                    .setLastEpoch(log.reader().epochs().latestEpoch())
                    .setProgress(opened.reported);
            stream.reply(FollowerMessage.newBuilder().setSession(id).setOpening(opening), replica.loop);
            review();
        }
    }

    private void append(Session now, Push push) {
        if (!push.getBatches().isEmpty()) {
            String problem;
            try {
                List<RecordBatch> batches = Batches.check(ByteStrings.unwrap(push.getBatches()), log.endOffset());
                if (push.hasReplacements() && batches.stream().anyMatch(RecordBatch::isThinned)) {
                    log.compaction().copied(push.getReplacements());
                }
                problem = store(batches);
            } catch (IOException e) {
                problem = e.getMessage();
            }
            if (problem != null) {
                endSession(problem);
                return;
            }
        }
        log.commit(push.getHighWatermark());
        now.leaderStart = push.getLogStartOffset();
        now.leaderUploaded = push.getUploadedOffset();
        replica.leaderHorizon = push.getCompactionHorizon();
        if (markEpoch(now)) {
            review();
        }
    }

    /** Returns what prevented it. */
    private @Nullable String store(List<RecordBatch> batches) {
        int epoch = log.reader().epochs().latestEpoch();
        for (RecordBatch batch : batches) {
            // The checksum does not cover the epoch.
            if (batch.leaderEpoch() < epoch || batch.leaderEpoch() > replica.assignment.leaderEpoch()) {
                return "a batch arrived with an impossible leader epoch";
            }
            epoch = batch.leaderEpoch();
        }
        MillraceException refusal = replica.stored.appendStamped(batches, replica.assignment.policy());
        return refusal == null ? null : refusal.getMessage();
    }

    /** Must come before an acknowledgement that reaches the epoch's start. Returns whether the session goes on. */
    private boolean markEpoch(Session now) {
        try {
            if (log.endOffset() >= now.epochStart) {
                log.reachedEpoch(now.id.getLeaderEpoch(), now.epochStart);
            }
            return true;
        } catch (IOException e) {
            endSession(e.toString());
            return false;
        }
    }

    @Override
    public void review() {
        Assignment assignment = replica.assignment;
        Session now = session;
        if (assignment.partition().getLeader() < 0) {
            replica.proposer.propose(replica.proposal()
                    .setLogEnd(LogEnd.newBuilder().setLastEpoch(log.lastEpoch()).setEndOffset(log.endOffset())));
        }
        if (now == null) {
            return;
        }
        if (replica.stored.isUnfit() || now.stream.isClosed()) {
            endSession("its storage has failed or hangs");
            return;
        }
        replica.stored.flusher().startLogAt(Math.min(now.leaderStart, log.committedOffset()));
        boolean flushes = assignment.fsync() || assignment.isNewCopy(replica.neighbours.self());
        replica.stored.flusher().flushUpTo(flushes ? log.endOffset() : 0);
        showReaders(now, assignment.isInSync(replica.neighbours.self()));
        if (replica.leaderHorizon > log.compaction().horizon()) {
            log.compaction().othersPassed(replica.leaderHorizon);
        }
        Progress progress = progress();
        boolean worthSending = progress.getLogStartOffset() > now.reported.getLogStartOffset()
                || progress.getCompactedOffset() != now.reported.getCompactedOffset()
                || (flushes && progress.getFlushedOffset() > now.reported.getFlushedOffset())
                || (!assignment.fsync() && progress.getLogEndOffset() > now.reported.getLogEndOffset());
        if (worthSending) {
            now.reported = progress;
            now.stream.reply(FollowerMessage.newBuilder().setSession(now.id).setProgress(progress), replica.loop);
        }
    }

    private void showReaders(Session now, boolean inSync) {
        HighWatermark shown = now.highWatermark;
        if (shown != null && inSync) {
            shown.advanceWith(log);
        } else if (shown != null) {
            shown.close(Replica.notLeader(replica.name));
            now.highWatermark = null;
        } else if (inSync) {
            now.highWatermark = HighWatermark.ofFollower(now.id.getLeaderEpoch(), log);
            replica.highWatermark = now.highWatermark;
        }
    }

    private Progress progress() {
        return Progress.newBuilder()
                .setLogEndOffset(log.endOffset())
                .setFlushedOffset(log.flushedOffset())
                .setLogStartOffset(log.earliestOffset())
                .setCompactedOffset(log.compaction().passedOffset())
                .build();
    }

    @Override
    public void tend() {
        replica.stored.flusher().startIfDue();
        replica.tiers.tendAsFollower(session == null ? 0 : session.leaderUploaded);
        if (replica.stored.isUnfit()
                || (session != null
                        && session.reported.getCompactedOffset()
                                != log.compaction().passedOffset())) {
            review();
        }
    }

    @Override
    public boolean isAtRest() {
        return true;
    }

    @Override
    public boolean agreesWithLeader() {
        return session != null;
    }

    @Override
    public void end(MillraceException why) {
        if (session != null && session.highWatermark != null) {
            session.highWatermark.close(why);
            session.highWatermark = null;
        }
        endSession(why.getMessage());
    }

    /** Tells the leader {@code why}, unless that is null because it knows already. */
    private void endSession(@Nullable String why) {
        Session ending = session;
        session = null;
        replica.followed = null;
        if (ending != null) {
            showReaders(ending, false);
            if (why != null) {
                ending.stream.refuse(ending.id, why, replica.loop);
            }
        }
    }
}
