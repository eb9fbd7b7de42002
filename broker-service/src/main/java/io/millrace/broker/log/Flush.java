package io.millrace.broker.log;

import io.millrace.base.Disk;
import io.millrace.base.DiskFullException;
import io.millrace.base.Loop;
import io.millrace.base.SyncFailedException;
import io.millrace.internal.v1.Checkpoint;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One round of a log's slow disk work. The writer plans it, any thread runs it while appends go on, and the writer
 * then takes the result with {@link Log#finish}.
 */
public final class Flush {
    /** Tells recovery that the page cache may show bytes that the disk does not have. */
    static final String SYNC_FAILED_FILE_NAME = "fsync-failed";

    private static final Logger LOG = System.getLogger(Flush.class.getName());

    private final Disk disk;
    private final Plan plan;
    private boolean checkpointed;

    /**
     * The work, in the order in which it is done.
     *
     * @param unsynced the segments that hold offsets not yet known to be durable
     * @param namesUnsynced whether one of them was created since the directory was last synced
     * @param unsyncedIndexes the index files that the checkpoint counts on
     * @param swap what the checkpoint commits; the start then stays, so that nothing can fail after it
     * @param startIfFull takes the place of {@code newStart} if the checkpoint finds no room
     */
    record Plan(
            Path directory,
            List<Segment> expired,
            List<Segment> unsynced,
            boolean namesUnsynced,
            FlushMark mark,
            OpenFiles.Handle markFile,
            @Nullable Checkpoint checkpoint,
            List<OpenFiles.Handle> unsyncedIndexes,
            List<Long> supersededCheckpoints,
            @Nullable SegmentSwap swap,
            LogStart oldStart,
            LogStart newStart,
            LogStart startIfFull) {}

    Flush(Disk disk, Plan plan) {
        this.disk = disk;
        this.plan = plan;
    }

    Plan plan() {
        return plan;
    }

    boolean checkpointed() {
        return checkpointed;
    }

    /** Whether a checkpoint was planned, and the disk had no room for it. */
    public boolean missedCheckpoint() {
        return plan.checkpoint() != null && !checkpointed;
    }

    LogStart reachedStart() {
        return missedCheckpoint() ? plan.startIfFull() : plan.newStart();
    }

    /** Whether a flush that threw {@code failure} may be followed by another. */
    public static boolean mayRetryAfter(IOException failure) {
        return !(failure instanceof SyncFailedException
                || failure instanceof NoSuchFileException
                || failure instanceof SegmentSwap.UnfinishedException);
    }

    public void run() throws IOException {
        notingFailedSync(disk, plan.directory(), () -> {
            plan.expired().forEach(this::delete);
            syncSegments();
            writeCheckpoint();
            moveStart(disk, plan.directory(), plan.oldStart(), reachedStart());
        });
    }

    /** Does {@code work}, and leaves word for recovery if a sync fails in it. */
    static void notingFailedSync(Disk disk, Path directory, Loop.BlockingWork work) throws IOException {
        try {
            work.run();
        } catch (SyncFailedException failure) {
            try {
                disk.open(directory.resolve(SYNC_FAILED_FILE_NAME), Disk.Mode.CREATE)
                        .close();
            } catch (IOException e) {
                failure.addSuppressed(e);
            }
            throw failure;
        }
    }

    private void delete(Segment expired) {
        try {
            expired.delete(disk);
        } catch (IOException e) {
            // Writers are waiting for the sync.
            LOG.log(Logger.Level.WARNING, "An expired segment stays until the next start: " + e);
        }
    }

    private void syncSegments() throws IOException {
        if (plan.unsynced().isEmpty()) {
            return;
        }
        for (Segment segment : plan.unsynced()) {
            try (OpenFiles.Lease lease = segment.file().lease(Disk.Mode.WRITE)) {
                lease.file().sync();
            }
        }
        if (plan.namesUnsynced()) {
            disk.syncDirectory(plan.directory());
        }
        try (OpenFiles.Lease lease = plan.markFile().lease(Disk.Mode.CREATE)) {
            plan.mark().tryWrite(lease.file(), false);
        } catch (DiskFullException _) {
            // A stale mark is still true.
        }
    }

    private void writeCheckpoint() throws IOException {
        Checkpoint checkpoint = plan.checkpoint();
        if (checkpoint == null) {
            return;
        }
        for (OpenFiles.Handle index : plan.unsyncedIndexes()) {
            try (OpenFiles.Lease lease = index.lease(Disk.Mode.WRITE)) {
                lease.file().sync();
            } catch (NoSuchFileException _) {
                // It is rebuilt when it is needed.
            }
        }
        SegmentSwap swap = plan.swap();
        if (swap != null) {
            // An older mark may give a position in a segment that is about to change.
            checkpointed = plan.mark().tryWrite(disk, plan.directory(), true) && swap.commit(checkpoint);
            return;
        }
        try {
            Checkpoints.write(disk, plan.directory(), checkpoint, plan.supersededCheckpoints());
            checkpointed = true;
        } catch (DiskFullException _) {
            // Retention must go on, since it is what makes room. The last checkpoint is still true.
        }
    }

    static void moveStart(Disk disk, Path directory, LogStart oldStart, LogStart newStart) throws IOException {
        if (newStart.equals(oldStart)) {
            return;
        }
        Path from = oldStart.in(directory);
        Path to = newStart.in(directory);
        if (disk.exists(from)) {
            disk.rename(from, to);
        } else {
            disk.open(to, Disk.Mode.CREATE).close();
        }
        disk.syncDirectory(directory);
    }
}
