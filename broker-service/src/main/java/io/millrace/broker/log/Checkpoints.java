package io.millrace.broker.log;

import io.millrace.base.DamagedFileException;
import io.millrace.base.Disk;
import io.millrace.base.Envelope;
import io.millrace.internal.v1.Checkpoint;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.file.Path;
import java.util.List;

/** Stores the checkpoints of a log, which spare recovery a scan of what they cover. */
final class Checkpoints {
    private static final Logger LOG = System.getLogger(Checkpoints.class.getName());
    private static final Envelope ENVELOPE = new Envelope("MCKP", 1);

    private Checkpoints() {}

    /** Returns the newest sound checkpoint among {@code offsets}, or an empty one. */
    static Checkpoint newest(Disk disk, Path directory, List<Long> offsets) throws IOException {
        for (long offset : offsets.reversed()) {
            try {
                return Checkpoint.parseFrom(ENVELOPE.read(disk, LogFile.CHECKPOINT.in(directory, offset)));
            } catch (DamagedFileException e) {
                LOG.log(Logger.Level.WARNING, e.getMessage() + "; rebuilding it from the segments");
            }
        }
        return Checkpoint.getDefaultInstance();
    }

    /** Writes a checkpoint durably, and then deletes those that it supersedes. */
    static void write(Disk disk, Path directory, Checkpoint checkpoint, List<Long> superseded) throws IOException {
        ENVELOPE.write(disk, LogFile.CHECKPOINT.in(directory, checkpoint.getEndOffset()), checkpoint.toByteArray());
        for (long offset : superseded) {
            if (offset != checkpoint.getEndOffset()) {
                disk.delete(LogFile.CHECKPOINT.in(directory, offset));
            }
        }
    }

    static void deleteOutside(Disk disk, Path directory, long from, long to) throws IOException {
        for (long offset : LogFile.CHECKPOINT.offsetsAmong(disk.list(directory))) {
            if (offset < from || offset > to) {
                disk.delete(LogFile.CHECKPOINT.in(directory, offset));
            }
        }
    }
}
