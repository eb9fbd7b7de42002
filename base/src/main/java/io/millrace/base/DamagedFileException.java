package io.millrace.base;

import java.io.IOException;
import java.nio.file.Path;

/** A file was read without error, but fails its checks. */
public final class DamagedFileException extends IOException {
    private static final long serialVersionUID = 1;

    public DamagedFileException(Path file, String problem) {
        super(file + " is damaged: " + problem);
    }
}
