package io.millrace.base;

import java.io.IOException;
import java.nio.file.Path;

/**
 * An fsync failed. It must never be retried: Linux marks the pages clean, so a second one succeeds although the
 * data never reached the disk.
 */
public final class SyncFailedException extends IOException {
    private static final long serialVersionUID = 1;

    public SyncFailedException(Path path, IOException cause) {
        super("fsync of " + path + " failed: " + cause.getMessage(), cause);
    }
}
