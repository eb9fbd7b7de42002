package io.millrace.api;

/** Makes users' text safe to show in messages, logs and terminals. */
public final class Text {
    private static final int MAX_QUOTED_CHARS = 80;

    private Text() {}

    /** Returns {@code text} escaped and in quotes, cut short if it is long. */
    public static String quote(String text) {
        return text.length() <= MAX_QUOTED_CHARS
                ? '"' + escape(text) + '"'
                : '"' + escape(text.substring(0, MAX_QUOTED_CHARS)) + "...\"";
    }

    /** Returns {@code text} with control characters, and others that can disguise text, as escapes. */
    public static String escape(String text) {
        StringBuilder safe = new StringBuilder(text.length());
        text.codePoints().forEach(codePoint -> {
            switch (Character.getType(codePoint)) {
                case Character.CONTROL,
                        Character.FORMAT,
                        Character.SURROGATE,
                        Character.LINE_SEPARATOR,
                        Character.PARAGRAPH_SEPARATOR -> safe.append(String.format("\\u%04x", codePoint));
                default -> safe.appendCodePoint(codePoint);
            }
        });
        return safe.toString();
    }
}
