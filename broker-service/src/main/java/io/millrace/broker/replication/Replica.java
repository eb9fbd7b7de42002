package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.base.Loop;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.AppendResult;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.LogPolicy;
import io.millrace.broker.log.LogReader;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.v1.Acks;
import io.millrace.v1.Durability;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.lang.System.Logger;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A partition that this broker leads. Any thread may call its public methods; the work is done on its loop, the
 * partition's one writer, in the order of the calls.
 */
public final class Replica {
    private static final Logger LOG = System.getLogger(Replica.class.getName());

    private final String name;
    private final Log log;
    private final Loop loop;
    private final DiskSpace space;
    private final Traffic traffic;
    private final Flusher flusher;
    private final HighWatermark highWatermark;
    private final OffsetWaiters awaitingCommit = new OffsetWaiters();
    private final OffsetWaiters awaitingStart = new OffsetWaiters();
    private Settings settings;
    private @Nullable MillraceException closing;
    private volatile @Nullable MillraceException failure;

    /** What the metadata says of the partition. */
    record Settings(int leaderEpoch, LogPolicy policy, boolean fsync) {
        static Settings of(TopicSpec spec, PartitionRecord partition) {
            return new Settings(
                    partition.getLeaderEpoch(),
                    LogPolicy.of(spec),
                    spec.getDurability() == Durability.DURABILITY_FSYNC);
        }
    }

    Replica(String name, Log log, Settings settings, Loop loop, Storage storage, Traffic traffic) {
        this.name = name;
        this.log = log;
        this.settings = settings;
        this.loop = loop;
        this.traffic = traffic;
        space = storage.space();
        flusher = new Flusher(log, loop, storage, this::acknowledge, this::fail);
        highWatermark = new HighWatermark(log.endOffset());
    }

    public LogReader log() {
        return log.reader();
    }

    public HighWatermark highWatermark() {
        return highWatermark;
    }

    public Traffic traffic() {
        return traffic;
    }

    /** Why the partition takes no more writes, if its storage has failed. What was committed can still be read. */
    public Optional<MillraceException> failure() {
        return Optional.ofNullable(failure);
    }

    /** Appends valid batches, all or none, and takes them over: their offsets are written into them. */
    public void append(List<RecordBatch> batches, Acks acks, Consumer<WriteOutcome> answer) {
        loop.execute(() -> {
            MillraceException refusal = refusal();
            if (refusal != null) {
                answer.accept(new WriteOutcome.NotWritten(refusal));
                return;
            }
            try {
                switch (write(batches)) {
                    case AppendResult.Refused(MillraceException why) -> answer.accept(new WriteOutcome.NotWritten(why));
                    case AppendResult.Stored stored -> stored(stored, acks, answer);
                }
            } catch (IOException e) {
                answer.accept(new WriteOutcome.Unknown(fail(e)));
            }
        });
    }

    /** Durably deletes the records below an offset that is at most the high watermark, and gives the new start. */
    public CompletableFuture<Long> deleteBefore(long offset) {
        CompletableFuture<Long> start = new CompletableFuture<>();
        loop.execute(() -> {
            MillraceException refusal = refusal();
            if (refusal != null) {
                start.completeExceptionally(refusal);
                return;
            }
            awaitingStart.add(offset, () -> start.complete(log.startOffset()), start::completeExceptionally);
            flusher.startLogAt(offset);
            acknowledge();
        });
        return start;
    }

    Loop loop() {
        return loop;
    }

    void update(Settings changed) {
        loop.execute(() -> {
            settings = changed;
            acknowledge();
        });
    }

    /** Applies retention and starts a checkpoint that is due. Call it on the loop, now and then. */
    void tend() {
        if (refusal() == null) {
            log.expireProducers();
            flusher.startLogAt(log.retainedStart(settings.policy(), highWatermark.offset()));
        }
    }

    /** Flushes and closes the log, and tells whether everything in it is durable. Later requests get {@code why}. */
    CompletableFuture<Boolean> close(MillraceException why) {
        CompletableFuture<Boolean> durable = new CompletableFuture<>();
        loop.execute(() -> {
            closing = why;
            flusher.finish(() -> {
                awaitingCommit.failAll(why);
                awaitingStart.failAll(why);
                highWatermark.close(why);
                log.close();
                durable.complete(failure == null);
            });
        });
        return durable;
    }

    private @Nullable MillraceException refusal() {
        return closing != null ? closing : failure;
    }

    private AppendResult write(List<RecordBatch> batches) throws IOException {
        long bytes = 0;
        for (RecordBatch batch : batches) {
            bytes += batch.sizeInBytes();
        }
        if (!space.tryTake(bytes) && !log.holds(batches.getFirst())) {
            return new AppendResult.Refused(DiskSpace.full());
        }
        AppendResult result = log.append(batches, settings.leaderEpoch(), settings.policy());
        if (result instanceof AppendResult.Stored stored && !stored.duplicate()) {
            traffic.producedRecords().add(stored.nextOffset() - stored.baseOffset());
            traffic.producedBytes().add(bytes);
        }
        return result;
    }

    private void stored(AppendResult.Stored stored, Acks acks, Consumer<WriteOutcome> answer) {
        Runnable written = () -> answer.accept(new WriteOutcome.Written(stored));
        boolean waitsForCommit = acks != Acks.ACKS_LEADER && acks != Acks.ACKS_NONE;
        // A duplicate waits as well: its original may not be committed yet.
        if (waitsForCommit) {
            awaitingCommit.add(stored.nextOffset(), written, why -> answer.accept(new WriteOutcome.Unknown(why)));
        }
        acknowledge();
        if (!waitsForCommit) {
            written.run();
        }
    }

    /** Shows readers what is committed, and only then tells writers, so that a writer can read what it wrote. */
    private void acknowledge() {
        long committed = settings.fsync() || failure != null ? log.flushedOffset() : log.endOffset();
        highWatermark.advanceTo(committed);
        awaitingCommit.releaseUpTo(committed);
        awaitingStart.releaseUpTo(log.startOffset());
        flusher.flushUpTo(settings.fsync() ? log.endOffset() : 0);
    }

    private MillraceException fail(IOException cause) {
        MillraceException why = new MillraceException(
                ErrorReason.ERROR_REASON_STORAGE_FAILED,
                "the storage of " + name + " failed (" + cause.getMessage()
                        + "); check the disk and restart the broker");
        LOG.log(Logger.Level.ERROR, "Taking no more writes: " + why.getMessage(), cause);
        failure = why;
        flusher.giveUp();
        awaitingCommit.failAll(why);
        awaitingStart.failAll(why);
        return why;
    }
}
