package io.millrace.broker.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import java.util.function.Predicate;

/** Compiles the patterns that members subscribe with. RE2 matches in linear time, but its programs can be huge. */
public final class TopicPatterns {
    private static final String FIELD = "topic_pattern";
    private static final int MAX_INSTRUCTIONS = 5_000;
    private static final int MAX_NESTED_REPEATS = 1_000;
    // A counted repeat of a group, or of another repeat, with its upper or only count.
    private static final com.google.re2j.Pattern NESTED_REPEAT =
            com.google.re2j.Pattern.compile("[)}*+?E]\\{(?:\\d+,)?(\\d{1,4}),?");

    private TopicPatterns() {}

    /** Returns what tells whether a whole name matches, or throws why the pattern is refused. */
    public static Predicate<String> compile(String pattern) {
        int bytes = pattern.getBytes(UTF_8).length;
        if (bytes > Limits.MAX_PATTERN_BYTES) {
            throw MillraceException.invalidField(
                    FIELD, "has " + bytes + " bytes; the limit is " + Limits.MAX_PATTERN_BYTES);
        }
        // Nested repeats multiply, and would fill the heap before the program could be measured.
        long copies = 1;
        for (var repeat = NESTED_REPEAT.matcher(pattern); repeat.find(); ) {
            copies *= Math.max(1, Integer.parseInt(repeat.group(1)));
            if (copies > MAX_NESTED_REPEATS) {
                throw tooComplex();
            }
        }
        try {
            var compiled = com.google.re2j.Pattern.compile(pattern);
            if (compiled.programSize() > MAX_INSTRUCTIONS) {
                throw tooComplex();
            }
            return compiled::matches;
        } catch (com.google.re2j.PatternSyntaxException e) {
            throw MillraceException.invalidField(
                    FIELD, Text.quote(pattern) + " is no RE2 expression: " + Text.escape(e.getDescription()));
        }
    }

    private static MillraceException tooComplex() {
        return MillraceException.invalidField(FIELD, "repeats too much; use * or + in place of large counts");
    }
}
