package io.millrace.api;

/**
 * The producer ids that a coordinator gives to a name. A partition sees only the id, so that says what kind of name it
 * belongs to and which partition of {@code __transaction_state} knows it. Stored batches depend on the layout.
 */
public final class CoordinatedIds {
    // Below 2^53, which JavaScript's numbers hold exactly.
    private static final long TRANSACTIONAL = 1L << 52;
    private static final long NAMED = 1L << 51;
    private static final int COORDINATOR_SHIFT = 43;
    private static final int COORDINATOR_MASK = 0xFF;

    private CoordinatedIds() {}

    /** Makes an id for a name that writes transactions, from one that the controller has given out. */
    public static long transactional(long freshId, int coordinator) {
        return TRANSACTIONAL | ((long) coordinator << COORDINATOR_SHIFT) | freshId;
    }

    /** Makes an id for a named producer, from one that the controller has given out. */
    public static long named(long freshId, int coordinator) {
        return NAMED | ((long) coordinator << COORDINATOR_SHIFT) | freshId;
    }

    /** Returns whether only a transaction may use this id. */
    public static boolean isTransactional(long producerId) {
        return producerId >>> 52 == 1;
    }

    /** Returns whether this is a named producer's id. */
    public static boolean isNamed(long producerId) {
        return producerId >>> 51 == 1;
    }

    /** Returns the partition of {@code __transaction_state} that gave the id out. */
    public static int coordinatorOf(long producerId) {
        return (int) (producerId >>> COORDINATOR_SHIFT) & COORDINATOR_MASK;
    }
}
