package io.millrace.base;

import org.jspecify.annotations.Nullable;

/** Checks that are always on. Bad input is a result; a broken invariant is a bug, and stops the process. */
public final class Invariant {
    private Invariant() {}

    public static void check(boolean holds, String problem) {
        if (!holds) {
            throw new AssertionError("broken invariant: " + problem);
        }
    }

    public static <T> T present(@Nullable T value, String what) {
        if (value == null) {
            throw new AssertionError("broken invariant: missing " + what);
        }
        return value;
    }
}
