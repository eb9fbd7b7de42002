package io.millrace.base;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** Reads and replaces small files in one piece. */
public final class WholeFiles {
    /** Ends the name of a file that is still being written. One found at start-up is rubbish. */
    public static final String UNFINISHED_SUFFIX = ".tmp";

    private static final int MAX_BYTES = 1 << 30;

    private WholeFiles() {}

    public static byte[] read(Disk disk, Path path) throws IOException {
        try (DiskFile file = disk.open(path, Disk.Mode.READ)) {
            long size = file.size();
            if (size > MAX_BYTES) {
                throw new DamagedFileException(path, "it is larger than " + MAX_BYTES + " bytes");
            }
            byte[] bytes = new byte[(int) size];
            file.read(ByteBuffer.wrap(bytes), 0);
            return bytes;
        }
    }

    /**
     * Durably replaces a file, so that a crash leaves the old content or the new. After a {@link DiskFullException}
     * the old content stands.
     */
    public static void replace(Disk disk, Path path, ByteBuffer content) throws IOException {
        Path unfinished = path.resolveSibling(path.getFileName() + UNFINISHED_SUFFIX);
        try {
            disk.delete(unfinished);
            try (DiskFile file = disk.open(unfinished, Disk.Mode.CREATE)) {
                file.write(content, 0);
                file.sync();
            }
            disk.rename(unfinished, path);
        } catch (DiskFullException e) {
            disk.delete(unfinished);
            throw e;
        }
        disk.syncDirectory(Invariant.present(path.getParent(), "parent directory"));
    }
}
