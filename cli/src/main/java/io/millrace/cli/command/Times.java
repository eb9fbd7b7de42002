package io.millrace.cli.command;

import io.millrace.api.Durations;
import io.millrace.api.Text;
import io.millrace.cli.console.CommandFailure;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.OptionalLong;

/** Reads the TIME of options such as {@code --from}. */
public final class Times {
    private static final String FORMS =
            "a time such as 2026-12-01T09:30:00Z or 2026-12-01, or a duration ago such as 15m";

    private Times() {}

    /** Returns an option's time in milliseconds since 1970, or fails and names the {@code otherForms} that it takes. */
    public static long require(String option, String text, Instant now, String otherForms) {
        return parse(text, now, ZoneId.systemDefault())
                .orElseThrow(() ->
                        CommandFailure.invalid(option + " " + Text.quote(text) + " is not " + otherForms + FORMS));
    }

    /** Returns the milliseconds since 1970, and 0 for a time before. As in ISO-8601, a time without a zone is local. */
    static OptionalLong parse(String text, Instant now, ZoneId localZone) {
        try {
            return OptionalLong.of(Math.max(0, instant(text, now, localZone).toEpochMilli()));
        } catch (DateTimeException | IllegalArgumentException | ArithmeticException notATime) {
            return OptionalLong.empty();
        }
    }

    private static Instant instant(String text, Instant now, ZoneId localZone) {
        if (!text.contains("-")) {
            return now.minusMillis(Durations.parseMs(text.replaceFirst(" ago$", "")));
        }
        // RFC 3339 and the date command put a space before the time, and "date +%z" leaves out the zone's colon.
        String iso = text.replaceFirst(" ", "T").replace(',', '.').replaceFirst("(:.*[+-]\\d\\d)(\\d\\d)$", "$1:$2");
        if (!iso.contains(":")) {
            return LocalDate.parse(iso).atStartOfDay(localZone).toInstant();
        }
        var time = DateTimeFormatter.ISO_DATE_TIME.parseBest(iso, ZonedDateTime::from, LocalDateTime::from);
        return time instanceof LocalDateTime local ? local.atZone(localZone).toInstant() : Instant.from(time);
    }
}
