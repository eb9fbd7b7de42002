package io.millrace.api;

import com.google.protobuf.ProtocolMessageEnum;
import java.time.DateTimeException;
import java.time.OffsetDateTime;
import java.util.LinkedHashMap;
import java.util.Map;

/** Reads values as a ConsumerGroup resource spells them, for the operator and {@code millrace apply} alike. */
public final class GroupValues {
    private GroupValues() {}

    /** Returns the values of a setting by their spelling, in order. */
    public static <E extends Enum<E> & ProtocolMessageEnum> Map<String, E> choices(Class<E> type) {
        Map<String, E> choices = new LinkedHashMap<>();
        for (E value : type.getEnumConstants()) {
            choices.put(GroupSpecs.spell(value), value);
        }
        choices.remove("");
        return choices;
    }

    /**
     * Returns the milliseconds since 1970 of a time by RFC 3339.
     *
     * @throws IllegalArgumentException with a message that shows the right form
     */
    public static long parseTimeMs(String text) {
        String problem = Text.quote(text) + " is not a time with seconds and a zone, such as 2026-12-01T09:30:00Z";
        // Java would do without the seconds, and Kubernetes does not.
        if (!text.matches("\\d{4}-\\d\\d-\\d\\d[Tt]\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?([Zz]|[+-]\\d\\d:\\d\\d)")) {
            throw new IllegalArgumentException(problem);
        }
        try {
            return OffsetDateTime.parse(text).toInstant().toEpochMilli();
        } catch (DateTimeException e) {
            throw new IllegalArgumentException(problem, e);
        }
    }
}
