package io.millrace.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.v1.ErrorReason;
import java.util.Optional;

/** The rules for the names of consumer groups and of their members. */
public final class GroupNames {
    private GroupNames() {}

    /**
     * Checks that a group could have this name.
     *
     * @throws MillraceException with {@code INVALID_NAME}, naming the rule that it breaks
     */
    public static void check(String name) {
        check("group", name);
    }

    static void check(String kind, String name) {
        Optional<String> problem = name.isEmpty() ? Optional.of("is empty") : problemWith(name);
        if (problem.isPresent()) {
            throw new MillraceException(
                    ErrorReason.ERROR_REASON_INVALID_NAME, kind + " name " + Text.quote(name) + " " + problem.get());
        }
    }

    /**
     * Checks a name that a member gives itself, which may be empty.
     *
     * @throws MillraceException with {@code INVALID_FIELD}
     */
    public static void checkLabel(String field, String label) {
        problemWith(label).ifPresent(problem -> {
            throw MillraceException.invalidField(field, problem);
        });
    }

    private static Optional<String> problemWith(String name) {
        int bytes = name.getBytes(UTF_8).length;
        if (bytes > Limits.MAX_GROUP_NAME_BYTES) {
            return Optional.of("has " + bytes + " bytes; the limit is " + Limits.MAX_GROUP_NAME_BYTES);
        }
        return name.chars().anyMatch(Character::isISOControl)
                ? Optional.of("contains a control character; leave it out")
                : Optional.empty();
    }
}
