package io.millrace.cli.console;

/** What the operating system knows about the standard streams, and Java does not tell. */
public interface Descriptors {
    int STDIN = 0;
    int STDOUT = 1;
    int STDERR = 2;

    /** Returns whether the stream is a terminal. */
    boolean isTerminal(int descriptor);

    /** Returns whether the stream is a regular file. */
    boolean isFile(int descriptor);

    /** Returns whether the stream is a pipe, or the like, whose other end has been closed. */
    boolean isHungUp(int descriptor);

    /** Returns how many bytes wait in stdout, if it is a pipe and the system tells, and otherwise 0. */
    int unreadOutputBytes();
}
