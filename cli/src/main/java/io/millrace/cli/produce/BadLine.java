package io.millrace.cli.produce;

/** A line that cannot become a record. The message says why, and leaves the line's number to the caller. */
final class BadLine extends Exception {
    private static final long serialVersionUID = 1;

    BadLine(String problem) {
        super(problem);
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
