package io.millrace.base;

import java.io.IOException;
import java.nio.file.Path;

/** A later release wrote this file. Guessing at it, or rebuilding it, could lose what that release stored. */
public final class NewerFormatException extends IOException {
    private static final long serialVersionUID = 1;

    public NewerFormatException(Path file, long found, int supported) {
        super(file + " has format version " + found + ", but this release reads only up to version " + supported
                + "; run the newer Millrace that wrote it");
    }
}
