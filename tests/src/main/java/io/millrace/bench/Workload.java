package io.millrace.bench;

/** A size of record and a client's settings. */
enum Workload {
    LARGE_DEFAULT("1 KiB", 1024, false, 512),
    LARGE_TUNED("1 KiB", 1024, true, 512),
    SMALL_DEFAULT("100 B", 100, false, 256),
    SMALL_TUNED("100 B", 100, true, 256);

    private final String size;
    private final int valueBytes;
    private final boolean tuned;
    private final int megabytes;

    Workload(String size, int valueBytes, boolean tuned, int megabytes) {
        this.size = size;
        this.valueBytes = valueBytes;
        this.tuned = tuned;
        this.megabytes = megabytes;
    }

    String size() {
        return size;
    }

    String label() {
        return size + (tuned ? ", tuned" : ", default");
    }

    int valueBytes() {
        return valueBytes;
    }

    boolean tuned() {
        return tuned;
    }

    /** Returns how many records one run writes. */
    int records(double scale) {
        return (int) Math.max(1, scale * megabytes * 1e6 / valueBytes);
    }
}
