package io.millrace.cli.console;

import io.millrace.api.MillraceException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;

/** Ends a command with one line on stderr and an exit code. */
public final class CommandFailure extends RuntimeException {
    /** The exit code of a command that could not do its work. */
    public static final int FAILED = 1;

    /** The exit code for wrong arguments or invalid input, which running the command again will not cure. */
    public static final int INVALID = 2;

    private static final long serialVersionUID = 1;

    private final int exitCode;

    /** Creates a failure with one of the exit codes above. */
    public CommandFailure(int exitCode, String message) {
        super(message);
        this.exitCode = exitCode;
    }

    /** Returns a failure that exits with {@link #FAILED}. */
    public static CommandFailure failed(String message) {
        return new CommandFailure(FAILED, message);
    }

    /** Returns a failure that exits with {@link #INVALID}. */
    public static CommandFailure invalid(String message) {
        return new CommandFailure(INVALID, message);
    }

    /** Returns a failure without a message, for a command that has printed its own. */
    public static CommandFailure reported(int exitCode) {
        return new CommandFailure(exitCode, "");
    }

    /** Returns the failure for a refused or failed call. */
    public static CommandFailure of(MillraceException refusal) {
        return new CommandFailure(
                switch (refusal.code()) {
                    case INVALID_ARGUMENT, UNIMPLEMENTED -> INVALID;
                    default -> FAILED;
                },
                refusal.getMessage());
    }

    /** Returns the failure for an input file that the user named and that cannot be read. */
    public static CommandFailure unreadable(String file, IOException cause) {
        String reason = switch (cause) {
            case NoSuchFileException _ -> "no such file or directory";
            case AccessDeniedException _ -> "permission denied";
            case FileSystemException other when other.getReason() != null -> other.getReason();
            default -> String.valueOf(cause.getMessage());
        };
        return invalid("cannot read " + file + ": " + reason);
    }

    /** Returns the process's exit code. */
    public int exitCode() {
        return exitCode;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
