package io.millrace.broker.log;

import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/** A bounded cache of open files, shared by all partitions and threads. No disk call is made under its lock. */
public final class OpenFiles {
    private static final Logger LOG = System.getLogger(OpenFiles.class.getName());

    private final Disk disk;
    private final int maxIdle;
    // Open but not in use, least recently used first. Guards every handle's state too.
    private final SequencedSet<Handle> idle = new LinkedHashSet<>();

    public OpenFiles(Disk disk, int maxIdle) {
        this.disk = disk;
        this.maxIdle = maxIdle;
    }

    Disk disk() {
        return disk;
    }

    Handle handle(Path path) {
        return new Handle(path);
    }

    private static void close(@Nullable DiskFile file) {
        try {
            if (file != null) {
                file.close();
            }
        } catch (IOException e) {
            // Nothing counts as durable because of a close, so there is nothing to take back.
            LOG.log(Logger.Level.WARNING, "Closing a file failed: " + e.getMessage());
        }
    }

    /** One life of one file. The cache is not keyed by path, so a file that reuses a name never meets the old inode. */
    final class Handle {
        private final Path path;
        private @Nullable DiskFile file;
        private int users;
        private boolean retired;

        private Handle(Path path) {
            this.path = path;
        }

        Path path() {
            return path;
        }

        /** Keeps the file open until the lease is closed. */
        Lease lease(Disk.Mode mode) throws IOException {
            synchronized (idle) {
                if (retired) {
                    throw new NoSuchFileException(path.toString());
                }
                if (file != null) {
                    return use(file);
                }
            }
            DiskFile opened = disk.open(path, mode);
            Lease lease;
            synchronized (idle) {
                if (file == null && !retired) {
                    file = opened;
                    return use(opened);
                }
                lease = file == null ? null : use(file);
            }
            close(opened);
            if (lease == null) {
                // Retired meanwhile, so the name may have passed to another file.
                throw new NoSuchFileException(path.toString());
            }
            return lease;
        }

        /** Closes the file once its leases end, and refuses new ones. */
        void retire() {
            DiskFile unused;
            synchronized (idle) {
                retired = true;
                unused = users == 0 ? detach() : null;
            }
            close(unused);
        }

        boolean isRetired() {
            synchronized (idle) {
                return retired;
            }
        }

        private Lease use(DiskFile open) {
            if (users++ == 0) {
                idle.remove(this);
            }
            return new Lease(this, open);
        }

        private void release() {
            DiskFile unused = null;
            synchronized (idle) {
                if (--users == 0) {
                    idle.add(this);
                    if (retired) {
                        unused = detach();
                    } else if (idle.size() > maxIdle) {
                        unused = idle.getFirst().detach();
                    }
                }
            }
            close(unused);
        }

        private @Nullable DiskFile detach() {
            idle.remove(this);
            DiskFile open = file;
            file = null;
            return open;
        }
    }

    record Lease(Handle handle, DiskFile file) implements AutoCloseable {
        @Override
        public void close() {
            handle.release();
        }
    }
}
