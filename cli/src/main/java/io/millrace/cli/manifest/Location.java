package io.millrace.cli.manifest;

import io.millrace.cli.console.CommandFailure;
import java.util.Optional;
import org.snakeyaml.engine.v2.exceptions.Mark;

/** A place in a file; line and column count from 1. */
public record Location(String file, int line, int column) {
    static Location of(String file, Optional<Mark> mark) {
        return mark.map(at -> new Location(file, at.getLine() + 1, at.getColumn() + 1))
                .orElse(new Location(file, 1, 1));
    }

    /** Returns the place that follows {@code textBefore}, which is the file up to there. */
    static Location after(String file, String textBefore) {
        int line = 1 + (int) textBefore.chars().filter(c -> c == '\n').count();
        return new Location(file, line, textBefore.length() - textBefore.lastIndexOf('\n'));
    }

    CommandFailure invalid(String problem) {
        return CommandFailure.invalid(this + ": " + problem);
    }

    /** Returns {@code file:line:column}, which editors and terminals can jump to. */
    @Override
    public String toString() {
        return file + ":" + line + ":" + column;
    }
}
