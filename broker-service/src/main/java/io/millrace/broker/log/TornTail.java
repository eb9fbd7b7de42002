package io.millrace.broker.log;

import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import io.millrace.base.DiskFullException;
import io.millrace.base.Invariant;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/**
 * Cuts what a crash left unfinished. After a power loss, intact batches can lie behind a hole. They were never synced
 * and cannot be served without a gap, but they may have been acknowledged, so they are set aside and not destroyed.
 */
final class TornTail {
    private static final Logger LOG = System.getLogger(TornTail.class.getName());

    private TornTail() {}

    /** Cuts a segment's file back to its extent. */
    static void cut(Disk disk, Segment segment, DiskFile file, String problem) throws IOException {
        long fileBytes = file.size();
        BatchScanner rest = new BatchScanner(
                file, segment.sizeBytes(), segment.nextOffset(), fileBytes, BatchScanner.BULK_WINDOW_BYTES);
        String kept = "";
        if (rest.findIntactBatch()) {
            Path aside = asideFor(disk, segment);
            try {
                copy(disk, file, segment.sizeBytes(), aside);
                kept = "; intact batches lay behind it, so the bytes are kept in " + aside.getFileName();
            } catch (DiskFullException _) {
                disk.delete(aside);
                kept = "; intact batches lay behind it, but the disk has no room to keep them";
            }
        }
        file.truncate(segment.sizeBytes());
        LOG.log(
                Logger.Level.WARNING,
                "Cut an unsynced tail of " + (fileBytes - segment.sizeBytes()) + " bytes at offset "
                        + segment.nextOffset() + " from " + segment.file().path() + ": " + problem + kept);
    }

    /** Takes a whole segment out of the log. */
    static void cutSegment(Disk disk, Segment segment) throws IOException {
        if (disk.size(segment.file().path()) > 0) {
            Path aside = asideFor(disk, segment);
            disk.rename(segment.file().path(), aside);
            LOG.log(
                    Logger.Level.WARNING,
                    "Set " + aside + " aside: it was never synced, and offsets before it are lost");
        }
        segment.delete(disk);
    }

    private static Path asideFor(Disk disk, Segment segment) throws IOException {
        Path first =
                LogFile.CUT.in(Invariant.present(segment.file().path().getParent(), "directory"), segment.nextOffset());
        Path aside = first;
        for (int i = 2; disk.exists(aside); i++) {
            aside = first.resolveSibling(first.getFileName() + "." + i);
        }
        return aside;
    }

    private static void copy(Disk disk, DiskFile from, long position, Path to) throws IOException {
        try (DiskFile copy = disk.open(to, Disk.Mode.CREATE)) {
            ByteBuffer buffer = ByteBuffer.allocate(BatchScanner.BULK_WINDOW_BYTES);
            for (long done = 0; from.read(buffer.clear(), position + done) > 0; done += buffer.limit()) {
                copy.write(buffer.flip(), done);
            }
            copy.sync();
        }
    }
}
