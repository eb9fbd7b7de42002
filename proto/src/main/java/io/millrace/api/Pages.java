package io.millrace.api;

/** The sizes of the pages in which the API gives lists. */
public final class Pages {
    /** What most lists give unless asked otherwise. */
    public static final int DEFAULT_SIZE = 1_000;

    /** The most that any list gives. */
    public static final int MAX_SIZE = 5_000;

    private Pages() {}

    /**
     * Returns what a request's {@code page_size} comes to.
     *
     * @throws MillraceException if it is negative
     */
    public static int size(int wanted, int unlessSet) {
        if (wanted < 0) {
            throw MillraceException.invalidField("page_size", "is " + wanted + "; it must not be negative");
        }
        return wanted == 0 ? unlessSet : Math.min(wanted, MAX_SIZE);
    }
}
