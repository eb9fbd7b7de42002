package io.millrace.broker.log;

import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.base.Disk;
import io.millrace.v1.ErrorReason;
import java.io.IOException;
import java.nio.file.Path;

/**
 * Keeps records out of the last of a volume's space, which checkpoints, indexes and metadata need in order to delete
 * anything. Safe for use from several threads.
 */
public final class DiskSpace {
    private static final long MAX_AGE_MS = 200;

    private final Disk disk;
    private final Clock clock;
    private final Path directory;
    private final long reserveBytes;
    private long usableBytes;
    private long lastRefusedBytes;
    private long staleAtMs = Long.MIN_VALUE;

    public DiskSpace(Disk disk, Clock clock, Path directory, long reserveBytes) {
        this.disk = disk;
        this.clock = clock;
        this.directory = directory;
        this.reserveBytes = reserveBytes;
    }

    /** The reserve for a volume of this size: a twentieth, and at most 256 MiB. */
    public static long defaultReserve(long totalBytes) {
        return Math.min(totalBytes / 20, 256L << 20);
    }

    public static MillraceException full() {
        return new MillraceException(
                ErrorReason.ERROR_REASON_DISK_FULL,
                "the broker's disk is full; free or add space, lower a retention or delete a topic, and writes resume");
    }

    /** Counts {@code bytes} as written, unless that would eat into the reserve. */
    public synchronized boolean tryTake(long bytes) {
        if (usableBytes() - bytes < reserveBytes) {
            // So that a large write that never fits still empties the trash.
            lastRefusedBytes = bytes;
            return false;
        }
        usableBytes -= bytes;
        return true;
    }

    /** As {@link #tryTake}, for bytes that room cannot be made without. They may use half of the reserve. */
    public synchronized boolean tryBorrow(long bytes) {
        if (usableBytes() - bytes < reserveBytes / 2) {
            // The count may not know yet of what the last such bytes have freed.
            forget();
            if (usableBytes() - bytes < reserveBytes / 2) {
                return false;
            }
        }
        usableBytes -= bytes;
        return true;
    }

    /** Whether writes are refused, or soon will be. */
    public synchronized boolean isLow() {
        return usableBytes() < reserveBytes + Math.max(reserveBytes, lastRefusedBytes);
    }

    /** Makes the next answer a fresh measurement. */
    public synchronized void forget() {
        staleAtMs = Long.MIN_VALUE;
    }

    public synchronized long usableBytes() {
        long nowMs = clock.steadyMs();
        if (nowMs >= staleAtMs) {
            staleAtMs = nowMs + MAX_AGE_MS;
            try {
                usableBytes = disk.space(directory).usableBytes();
            } catch (IOException _) {
                // The write itself will tell what is wrong with the volume.
                usableBytes = Long.MAX_VALUE;
            }
        }
        return usableBytes;
    }
}
