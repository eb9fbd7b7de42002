package io.millrace.broker.replication;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.millrace.base.Invariant;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.controller.image.PartitionId;
import io.millrace.internal.v1.FollowerMessage;
import io.millrace.internal.v1.Invitation;
import io.millrace.internal.v1.LeaderMessage;
import io.millrace.internal.v1.Opening;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.Progress;
import io.millrace.internal.v1.Push;
import io.millrace.internal.v1.SessionId;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A leader's dealings with one follower. It sends batches from memory as they are appended, and from the log to a
 * follower that is behind. Runs on the replica's loop, except {@link #deliver} and {@link #linkChanged}.
 */
final class Feed {
    private static final int READ_BYTES = 1 << 20;
    // Only a follower outside the ISR is likely to start anew. With tiering it may then skip minutes rather than days.
    private static final int FEW_PRODUCERS = 100;
    private static final int MANY_PRODUCERS = 10_000;
    private static final long MIN_RETRY_MS = 10;
    private static final long MAX_RETRY_MS = 1_000;
    // A broker that has left refuses every session while it closes its logs, and its next life has a new stream.
    private static final long LEFT_RETRY_MS = 30_000;
    // The high watermark waits this long for a batch to ride along with.
    private static final long NEWS_DELAY_MS = 5;

    private final ReplicaContext replica;
    private final Log log;
    private final int broker;
    private final PartitionId key;
    private final PeerLink link;
    private final EpochHistory history;
    private final Runnable progressed;
    private final Runnable resume;
    private final Lag lag;
    private final EarlyBatches early;
    private @Nullable Session session;
    private long retryMs = MIN_RETRY_MS;
    private boolean ended;

    /** All that is known of the follower. It goes when the session does, as nothing counts outside one. */
    private static final class Session {
        final SessionId id;
        final Queue<InFlight> inFlight = new ArrayDeque<>();
        // Null until the follower has opened the session.
        @Nullable
        Progress progress;

        String incarnation = "";
        long sentOffset;
        // What was committed when the follower first held all of that.
        long caughtUpAt = Long.MAX_VALUE;
        long sentWatermark = -1;
        long sentStart = -1;
        long sentHorizon;
        long sentUploaded;
        // Where the follower was told to begin, if it cannot go on from its own end.
        long firstOffset;
        boolean reading;
        boolean newsDue;

        Session(SessionId id) {
            this.id = id;
        }
    }

    private record InFlight(long nextOffset, int bytes) {}

    /**
     * @param history the log's, with the current epoch at its end
     * @param progressed runs when the follower has acknowledged something
     */
    Feed(ReplicaContext replica, int broker, EpochHistory history, Runnable progressed) {
        this.replica = replica;
        this.broker = broker;
        this.history = history;
        this.progressed = progressed;
        PartitionRecord partition = replica.assignment.partition();
        log = replica.stored.log();
        key = new PartitionId(partition.getTopicId(), partition.getPartition());
        link = replica.neighbours.link(broker);
        resume = () -> replica.loop.execute(this::sendMore);
        lag = new Lag(nowMs());
        early = new EarlyBatches(link.window());
    }

    void start() {
        link.attach(key, this);
        invite();
    }

    void end() {
        ended = true;
        link.detach(key, this);
        dropSession();
    }

    int broker() {
        return broker;
    }

    PeerLink link() {
        return link;
    }

    /** What the follower has acknowledged in the open session, or null. */
    @Nullable
    Progress progress() {
        return session == null ? null : session.progress;
    }

    /** How far the follower's copy counts towards a commit; -1 without a session. */
    long heldOffset() {
        Progress progress = progress();
        return progress == null
                ? -1
                : replica.assignment.fsync() ? progress.getFlushedOffset() : progress.getLogEndOffset();
    }

    /** Whether the follower has fsynced all that it had to catch up on. */
    boolean hasSyncedBacklog() {
        Session now = session;
        return now != null && now.progress != null && now.progress.getFlushedOffset() >= now.caughtUpAt;
    }

    /** The life of the follower's broker in which it opened the session. */
    String incarnation() {
        return session == null ? "" : session.incarnation;
    }

    /** For how long the follower has not been seen to hold the whole log. */
    long behindMs() {
        return lag.behindMs(heldOffset(), log.endOffset(), nowMs());
    }

    void deliver(FollowerMessage message) {
        replica.loop.execute(() -> receive(message));
    }

    void linkChanged() {
        replica.loop.execute(this::invite);
    }

    /** Sends batches that have just been appended. */
    void appended(List<RecordBatch> batches) {
        lag.observe(heldOffset(), batches.getFirst().baseOffset(), nowMs());
        Session now = session;
        if (now == null) {
            return;
        }
        if (now.progress == null) {
            early.add(replica.assignment.isInSync(broker) ? batches : List.of());
        } else if (!pushAll(now, batches)) {
            sendMore();
        }
    }

    /** Sends batches for as long as they are what the follower needs next, and returns whether all were. */
    private boolean pushAll(Session now, List<RecordBatch> batches) {
        for (RecordBatch batch : batches) {
            if (now.reading || now.sentOffset != batch.baseOffset() || isMoving() || !reserve(batch.sizeInBytes())) {
                return false;
            }
            push(now, batch.buffer(), batch.nextOffset());
        }
        return true;
    }

    /** Sends what the follower lacks: batches, or else news of the high watermark, the log's start and the horizon. */
    void sendMore() {
        Session now = session;
        if (now == null || now.progress == null) {
            return;
        }
        if (now.sentOffset < log.endOffset() && !now.reading && reserve(READ_BYTES)) {
            read(now);
        } else if (hasNews(now) && !now.newsDue) {
            now.newsDue = true;
            replica.loop.schedule(NEWS_DELAY_MS, () -> {
                now.newsDue = false;
                if (now.equals(session) && hasNews(now)) {
                    push(now, ByteBuffer.allocate(0), now.sentOffset);
                }
            });
        }
    }

    private boolean hasNews(Session now) {
        return now.sentWatermark < log.committedOffset()
                || now.sentStart < log.earliestOffset()
                || now.sentUploaded != replica.tiers.uploadedOffset()
                || now.sentHorizon < log.compaction().horizon();
    }

    private void invite() {
        dropSession();
        if (ended || !link.isUp()) {
            return;
        }
        Session begun = new Session(SessionId.newBuilder()
                .setTopicId(key.topicId())
                .setPartition(key.index())
                .setLeaderEpoch(history.latestEpoch())
                .setNumber(++replica.lastSession)
                .build());
        session = begun;
        if (replica.assignment.isNewCopy(broker)) {
            replica.tiers.findBoundary(broker, boundary -> sendInvitation(begun, boundary));
        } else {
            sendInvitation(begun, 0);
        }
    }

    private void sendInvitation(Session begun, long boundary) {
        if (!begun.equals(session)) {
            return;
        }
        Assignment assignment = replica.assignment;
        long first = Math.max(log.reader().firstCopiedOffset(), boundary);
        begun.firstOffset = first;
        int producers = assignment.tiering() == null || assignment.isInSync(broker) ? FEW_PRODUCERS : MANY_PRODUCERS;
        Invitation.Builder invitation = Invitation.newBuilder()
                .addAllEpochs(history.starts())
                .setLogStartOffset(first)
                .setTieredOffsets(Math.max(0, first - log.earliestOffset()))
                .setCompactionHorizon(log.compaction().horizon())
                .addAllEarlierProducers(log.producersBelow(first, producers));
        link.send(
                LeaderMessage.newBuilder()
                        .setSession(begun.id)
                        .setInvitation(invitation)
                        .build(),
                replica.loop);
    }

    private void inviteLater() {
        dropSession();
        boolean hasLeft = link.peer().getStopping() && link.peer().getFenced();
        replica.loop.schedule(hasLeft ? LEFT_RETRY_MS : retryMs, () -> {
            if (session == null) {
                invite();
            }
        });
        retryMs = Math.min(2 * retryMs, MAX_RETRY_MS);
    }

    private void dropSession() {
        Session dropped = session;
        if (dropped != null) {
            lag.observe(heldOffset(), log.endOffset(), nowMs());
            session = null;
            early.take();
            link.window()
                    .release(
                            dropped.inFlight.stream().mapToLong(InFlight::bytes).sum());
        }
    }

    private void receive(FollowerMessage message) {
        Session now = session;
        if (now == null || !message.getSession().equals(now.id)) {
            return;
        }
        if (message.hasOpening() && now.progress == null && agrees(now, message.getOpening())) {
            now.incarnation = message.getOpening().getIncarnation();
            now.sentOffset = message.getOpening().getProgress().getLogEndOffset();
            pushAll(now, early.take());
            acknowledged(now, message.getOpening().getProgress());
        } else if (message.hasProgress()
                && now.progress != null
                && message.getProgress().getLogEndOffset() <= now.sentOffset) {
            retryMs = MIN_RETRY_MS;
            acknowledged(now, message.getProgress());
        } else {
            inviteLater();
        }
    }

    private boolean agrees(Session now, Opening opening) {
        long end = opening.getProgress().getLogEndOffset();
        long first = Math.max(log.reader().firstCopiedOffset(), now.firstOffset);
        return end == first
                || (end > first && end <= log.endOffset() && history.epochAt(end - 1) == opening.getLastEpoch());
    }

    private void acknowledged(Session now, Progress progress) {
        now.progress = progress;
        if (progress.getLogEndOffset() >= log.committedOffset()) {
            now.caughtUpAt = Math.min(now.caughtUpAt, log.committedOffset());
        }
        long freed = 0;
        while (!now.inFlight.isEmpty() && now.inFlight.element().nextOffset() <= progress.getLogEndOffset()) {
            freed += now.inFlight.remove().bytes();
        }
        if (freed > 0) {
            link.window().release(freed);
        }
        lag.observe(heldOffset(), log.endOffset(), nowMs());
        progressed.run();
    }

    private long nowMs() {
        return replica.loop.shard().attentiveMs();
    }

    private boolean reserve(int bytes) {
        return link.window().tryTake(bytes, replica.assignment.isInSync(broker), resume);
    }

    /** Whether the follower is a replica that a move is adding, and still has committed records to copy. */
    private boolean isMoving() {
        Assignment assignment = replica.assignment;
        return assignment.partition().getTargetReplicasList().contains(broker)
                && !assignment.isInSync(broker)
                && session != null
                && session.sentOffset < log.committedOffset();
    }

    private void read(Session now) {
        now.reading = true;
        LogReader reader = log.reader();
        long offset = now.sentOffset;
        long limit = log.endOffset();
        AtomicReference<@Nullable ReadResult> result = new AtomicReference<>();
        replica.loop.offload(
                replica.storage.catchUpWorkers(),
                () -> result.set(reader.readForCopy(offset, limit, READ_BYTES)),
                () -> sendRead(now, Invariant.present(result.get(), "result")),
                failure -> sendRead(now, new ReadResult.Damaged(new Damage(offset, limit, failure.toString()))));
    }

    private void sendRead(Session now, ReadResult result) {
        if (!now.equals(session) || !(result instanceof ReadResult.Data(ByteBuffer batches, long nextOffset))) {
            link.window().release(READ_BYTES);
            // Either retention has overtaken the follower, or the log has to be repaired first.
            if (now.equals(session)) {
                inviteLater();
            }
            return;
        }
        // The follower's log may end among offsets that compaction has joined here.
        Batches.trimTo(batches, now.sentOffset);
        long pauseMs = isMoving() ? replica.neighbours.moveThrottle().pauseAfter(batches.remaining()) : 0;
        link.window().release(READ_BYTES - batches.remaining());
        push(now, batches, nextOffset);
        replica.loop.schedule(pauseMs, () -> {
            now.reading = false;
            sendMore();
        });
    }

    /** Sends bytes that have been taken from the window. */
    private void push(Session now, ByteBuffer batches, long nextOffset) {
        ByteString bytes = UnsafeByteOperations.unsafeWrap(batches);
        if (!bytes.isEmpty()) {
            now.inFlight.add(new InFlight(nextOffset, bytes.size()));
        }
        now.sentOffset = nextOffset;
        now.sentWatermark = log.committedOffset();
        now.sentStart = log.earliestOffset();
        now.sentUploaded = replica.tiers.uploadedOffset();
        now.sentHorizon = log.compaction().horizon();
        Push.Builder push = Push.newBuilder()
                .setBatches(bytes)
                .setHighWatermark(now.sentWatermark)
                .setLogStartOffset(now.sentStart)
                .setUploadedOffset(now.sentUploaded)
                .setCompactionHorizon(now.sentHorizon);
        if (log.compaction().replacements().getEndOffset() > 0) {
            push.setReplacements(log.compaction().replacements());
        }
        link.send(LeaderMessage.newBuilder().setSession(now.id).setPush(push).build(), replica.loop);
    }
}
