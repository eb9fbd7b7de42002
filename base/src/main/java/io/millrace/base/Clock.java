package io.millrace.base;

/** The two kinds of time. */
public interface Clock {
    Clock SYSTEM = new Clock() {
        @Override
        public long wallMs() {
            return System.currentTimeMillis();
        }

        @Override
        public long steadyMs() {
            return Math.floorDiv(System.nanoTime(), 1_000_000);
        }
    };

    /** Milliseconds since 1970, for what is stored or shown. It can jump either way. */
    long wallMs();

    /** Milliseconds since an arbitrary moment, for timeouts. It never goes back. */
    long steadyMs();
}
