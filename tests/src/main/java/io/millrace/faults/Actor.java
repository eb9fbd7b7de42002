package io.millrace.faults;

/** A client that one thread drives. */
public interface Actor extends AutoCloseable {
    /** Returns its name in the history. */
    String name();

    /** Does a bounded amount of work in bounded time. A short pause follows. */
    void step() throws InterruptedException;

    /** Waits a bounded time for what is unanswered, and lets go of its connections. */
    @Override
    void close();
}
