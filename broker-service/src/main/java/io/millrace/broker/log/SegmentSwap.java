package io.millrace.broker.log;

import io.millrace.base.Disk;
import io.millrace.base.DiskFullException;
import io.millrace.internal.v1.Checkpoint;
import io.millrace.internal.v1.Replacements;
import io.millrace.internal.v1.SegmentSummary;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * A compacted segment that is ready to replace a run of segments. A {@link Flush} commits it by writing a checkpoint that
 * names it. From then on recovery completes the swap, and until then it deletes the new files.
 */
public final class SegmentSwap {
    private final Disk disk;
    private final Path directory;
    private final long number;
    private final List<Segment> replaced;
    private final SegmentSummary summary;
    private final Replacements replacements;
    private final List<OpenFiles.Lease> pins = new ArrayList<>();
    private boolean mayBeCommitted;
    private boolean installed;

    /** The files no longer match the open log, so it can take no further flush. */
    static final class UnfinishedException extends IOException {
        private static final long serialVersionUID = 1;

        UnfinishedException(IOException cause) {
            super("a compacted segment is only half in place: " + cause.getMessage(), cause);
        }
    }

    SegmentSwap(
            Disk disk,
            Path directory,
            long number,
            List<Segment> replaced,
            SegmentSummary summary,
            Replacements replacements) {
        this.disk = disk;
        this.directory = directory;
        this.number = number;
        this.replaced = replaced;
        this.summary = summary;
        this.replacements = replacements;
    }

    /** Whether the log reads from the new segment now. */
    public boolean isInstalled() {
        return installed;
    }

    /** How much smaller the new segment is than the ones that it replaces. */
    public long savedBytes() {
        return Math.max(0, Segment.sizeOf(replaced) - summary.getSizeBytes());
    }

    long number() {
        return number;
    }

    List<Segment> replaced() {
        return replaced;
    }

    SegmentSummary summary() {
        return summary;
    }

    Replacements replacements() {
        return replacements;
    }

    boolean fits(List<Segment> segments) {
        return Collections.indexOfSubList(segments, replaced) >= 0;
    }

    /** Commits the swap and carries it out on disk, or returns false, with nothing changed, if there is no room. */
    boolean commit(Checkpoint checkpoint) throws IOException {
        // The new files take the first segment's names, and its readers must go on finding the old ones.
        Segment first = replaced.getFirst();
        pins.add(first.file().lease(Disk.Mode.WRITE));
        if (first.index().count() > 0) {
            pins.add(first.index().file().lease(Disk.Mode.CREATE));
        }
        if (first.aborts().fileBytes() > 0) {
            pins.add(first.aborts().file().lease(Disk.Mode.CREATE));
        }
        disk.syncDirectory(directory);
        mayBeCommitted = true;
        try {
            try {
                Checkpoints.write(disk, directory, checkpoint, List.of());
            } catch (DiskFullException _) {
                mayBeCommitted = false;
                return false;
            }
            complete(disk, directory, checkpoint);
            return true;
        } catch (IOException e) {
            throw Flush.mayRetryAfter(e) ? new UnfinishedException(e) : e;
        }
    }

    /** Carries out the swap that a durable checkpoint names. The segments after its first are then superfluous. */
    static void complete(Disk disk, Path directory, Checkpoint checkpoint) throws IOException {
        long number = checkpoint.getCompaction().getSwapNumber();
        long baseOffset = checkpoint.getCompaction().getSwapBaseOffset();
        // These describe the old file, so none may be found beside the new one.
        Checkpoints.deleteOutside(disk, directory, checkpoint.getEndOffset(), checkpoint.getEndOffset());
        disk.delete(LogFile.INDEX.in(directory, baseOffset));
        disk.delete(LogFile.ABORTS.in(directory, baseOffset));
        disk.syncDirectory(directory);
        disk.rename(LogFile.SWAP.in(directory, number), LogFile.SEGMENT.in(directory, baseOffset));
        disk.syncDirectory(directory);
        moveIndex(disk, LogFile.SWAP_INDEX.in(directory, number), LogFile.INDEX.in(directory, baseOffset));
        moveIndex(disk, LogFile.SWAP_ABORTS.in(directory, number), LogFile.ABORTS.in(directory, baseOffset));
    }

    private static void moveIndex(Disk disk, Path index, Path to) throws IOException {
        try {
            if (disk.exists(index)) {
                disk.rename(index, to);
            }
        } catch (DiskFullException _) {
            // It is rebuilt when it is needed.
            disk.delete(index);
        }
    }

    /** Call it once readers are given the new segment. */
    void noteInstalled() {
        installed = true;
        replaced.getFirst().close();
    }

    void unpin() {
        pins.forEach(OpenFiles.Lease::close);
        pins.clear();
    }

    void discard() throws IOException {
        if (!mayBeCommitted) {
            deleteFiles(disk, directory, number);
        }
    }

    static void deleteFiles(Disk disk, Path directory, long number) throws IOException {
        disk.delete(LogFile.SWAP.in(directory, number));
        disk.delete(LogFile.SWAP_INDEX.in(directory, number));
        disk.delete(LogFile.SWAP_ABORTS.in(directory, number));
    }
}
