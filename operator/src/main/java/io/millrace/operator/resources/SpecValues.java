package io.millrace.operator.resources;

import io.millrace.api.MillraceException;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Reads the fields of a spec, and names the one at fault. */
public final class SpecValues {
    private SpecValues() {}

    public static <T> Optional<T> given(@Nullable T value) {
        return Optional.ofNullable(value);
    }

    /** Runs a parser that throws {@link IllegalArgumentException}. */
    public static long parse(String field, LongSupplier parser) {
        try {
            return parser.getAsLong();
        } catch (IllegalArgumentException e) {
            throw MillraceException.invalidField(field, String.valueOf(e.getMessage()));
        }
    }

    public static MillraceException unknownChoice(String field) {
        return MillraceException.invalidField(field, "has a value that this release does not know; upgrade it");
    }
}
