package io.millrace.api;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as people write them: {@code 500ms}, {@code 90s}, {@code 1h30m}, {@code 7d}. */
public final class Durations {
    private static final Pattern FORM =
            Pattern.compile("(?:(\\d+)d)?(?:(\\d+)h)?(?:(\\d+)m(?!s))?(?:(\\d+)s)?(?:(\\d+)ms)?");
    private static final String[] UNITS = {"d", "h", "m", "s", "ms"};
    private static final long[] UNIT_MS = {86_400_000, 3_600_000, 60_000, 1_000, 1};

    private Durations() {}

    /**
     * Returns the milliseconds in {@code text}.
     *
     * @throws IllegalArgumentException with a message that shows the right form
     */
    public static long parseMs(String text) {
        Matcher parts = FORM.matcher(text);
        if (text.isEmpty() || !parts.matches()) {
            throw new IllegalArgumentException(
                    Text.quote(text) + " is not a duration; write it like 500ms, 90s, 1h30m or 7d");
        }
        try {
            long ms = 0;
            for (int i = 0; i < UNITS.length; i++) {
                String count = parts.group(i + 1);
                if (count != null) {
                    ms = Math.addExact(ms, Math.multiplyExact(Long.parseLong(count), UNIT_MS[i]));
                }
            }
            return ms;
        } catch (ArithmeticException | NumberFormatException e) {
            throw new IllegalArgumentException(Text.quote(text) + " is too long a duration", e);
        }
    }

    /** Returns the shortest text that {@link #parseMs} reads as {@code ms}. */
    public static String format(long ms) {
        if (ms <= 0) {
            return ms == 0 ? "0s" : ms + "ms";
        }
        StringBuilder text = new StringBuilder();
        long rest = ms;
        for (int i = 0; i < UNITS.length; i++) {
            if (rest >= UNIT_MS[i]) {
                text.append(rest / UNIT_MS[i]).append(UNITS[i]);
                rest %= UNIT_MS[i];
            }
        }
        return text.toString();
    }
}
