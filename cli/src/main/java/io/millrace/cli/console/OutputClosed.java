package io.millrace.cli.console;

/** Whoever read stdout has gone, as {@code head} does when it has enough. The command ends quietly. */
public final class OutputClosed extends RuntimeException {
    private static final long serialVersionUID = 1;

    OutputClosed() {
        super("stdout is closed");
    }
}
