package io.millrace.base;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The volume has no room. Unlike other disk errors this one passes, and what was stored before is sound. */
public final class DiskFullException extends IOException {
    private static final long serialVersionUID = 1;

    public DiskFullException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
