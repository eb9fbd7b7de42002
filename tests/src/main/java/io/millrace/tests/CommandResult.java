package io.millrace.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

/** What a command that has ended printed, and its exit code. */
public final class CommandResult {
    private static final int SHOWN_CHARACTERS = 8_000;

    private final String command;
    private final int exitCode;
    private final byte[] stdout;
    private final String stderr;

    CommandResult(String command, int exitCode, byte[] stdout, String stderr) {
        this.command = command;
        this.exitCode = exitCode;
        this.stdout = stdout;
        this.stderr = stderr;
    }

    /** Returns the exit code, which is 128 plus the signal's number for a process that a signal ended. */
    public int exitCode() {
        return exitCode;
    }

    /** Returns standard output as UTF-8 text. */
    public String stdout() {
        return new String(stdout, UTF_8);
    }

    /** Returns standard output as it was written. */
    public byte[] stdoutBytes() {
        return stdout.clone();
    }

    /** Returns standard error as UTF-8 text. */
    public String stderr() {
        return stderr;
    }

    /** Returns this result if the exit code is 0, and otherwise fails with what the command printed. */
    public CommandResult succeeded() {
        if (exitCode != 0) {
            throw new AssertionError(toString());
        }
        return this;
    }

    @Override
    public String toString() {
        return "%s ended with %d%n--- stdout%n%s%n--- stderr%n%s"
                .formatted(command, exitCode, tail(stdout()), tail(stderr));
    }

    /** Returns the end of a long output. */
    public static String tail(String text) {
        return text.length() <= SHOWN_CHARACTERS ? text : "..." + text.substring(text.length() - SHOWN_CHARACTERS);
    }
}
