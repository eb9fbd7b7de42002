package io.millrace.broker.consume;

/** What a member has been sent and has not acknowledged, and how much more it may be sent. */
final class Window {
    private static final int MAX_DELIVERY_BYTES = 1 << 20;

    private final int maxRecords;
    private final int maxBytes;
    private long records;
    private long bytes;
    // Set when it fills up. Refilling after each Ack would read a whole batch for every record.
    private boolean emptying;
    private long progressAtMs;

    Window(int maxRecords, int maxBytes) {
        this.maxRecords = maxRecords;
        this.maxBytes = maxBytes;
    }

    boolean isEmpty() {
        return records == 0;
    }

    boolean isOpen() {
        return !emptying && !isFull();
    }

    boolean fits(int moreRecords) {
        return !isFull() && records + moreRecords <= maxRecords;
    }

    /** At most half, so that the next delivery is on its way while the member works on one. */
    int recordsToRead() {
        return (int) Math.min(maxRecords - records, Math.ceilDiv(maxRecords, 2));
    }

    int bytesToRead() {
        return (int) Math.min(maxBytes - bytes, Math.min(MAX_DELIVERY_BYTES, Math.ceilDiv(maxBytes, 2)));
    }

    /** When the member last acknowledged something, or was given something after it had nothing. */
    long progressAtMs() {
        return progressAtMs;
    }

    void add(int moreRecords, int moreBytes, long nowMs) {
        if (isEmpty()) {
            progressAtMs = nowMs;
        }
        records += moreRecords;
        bytes += moreBytes;
        emptying = isFull();
    }

    void remove(long fewerRecords, long fewerBytes) {
        records -= fewerRecords;
        bytes -= fewerBytes;
        emptying &= 2 * records > maxRecords || 2 * bytes > maxBytes;
    }

    void progressed(long nowMs) {
        progressAtMs = nowMs;
    }

    /** A member may be waiting for more before it acknowledges the rest, so the emptying does not last. */
    void tick() {
        emptying = false;
    }

    private boolean isFull() {
        return records >= maxRecords || bytes >= maxBytes;
    }
}
