package io.millrace.cli.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.HexFormat;

/**
 * Makes a record's bytes safe to show on a terminal. Unlike a name, a record keeps its tabs and the joiners of emoji
 * and scripts. The escapes of valid text are also JSON's.
 */
public final class TerminalText {
    private static final HexFormat HEX = HexFormat.of();

    private TerminalText() {}

    /** Returns the bytes as text, with control characters and whatever is not UTF-8 as escapes. */
    public static String of(byte[] bytes) {
        StringBuilder text = new StringBuilder(bytes.length);
        CharsetDecoder decoder = UTF_8.newDecoder();
        ByteBuffer in = ByteBuffer.wrap(bytes);
        CharBuffer decoded = CharBuffer.allocate(bytes.length);
        while (in.hasRemaining()) {
            CoderResult result = decoder.decode(in, decoded.clear(), true);
            for (decoded.flip(); decoded.hasRemaining(); ) {
                append(text, decoded.get());
            }
            for (int i = 0; result.isError() && i < result.length(); i++) {
                text.append("\\x").append(HEX.toHexDigits(in.get()));
            }
        }
        return text.toString();
    }

    private static void append(StringBuilder text, char c) {
        if (c == '\n') {
            text.append("\\n");
        } else if (c == '\r') {
            text.append("\\r");
        } else if ((Character.isISOControl(c) && c != '\t') || rearrangesText(c)) {
            text.append("\\u").append(HEX.toHexDigits(c));
        } else {
            text.append(c);
        }
    }

    /** Line and paragraph separators, and the overrides, embeddings and isolates of bidirectional text. */
    private static boolean rearrangesText(char c) {
        return (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    }
}
