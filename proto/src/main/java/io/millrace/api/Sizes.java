package io.millrace.api;

import java.math.BigInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Byte counts as Kubernetes quantities: {@code 1048576}, {@code 128Mi}, {@code 1.5G}, {@code 1e9}. */
public final class Sizes {
    private static final Pattern FORM = Pattern.compile(
            "\\+?(\\d{1,30}(?:\\.\\d{0,30})?|\\.\\d{1,30})(?:([KMGTPE])i|([kMGTPE])|[eE]([+-]?\\d{1,2}))?");
    private static final String BINARY_UNITS = "KMGTPE";
    private static final String DECIMAL_UNITS = "kMGTPE";

    private Sizes() {}

    /**
     * Returns the bytes in {@code text}. A fraction of a byte rounds up, as in Kubernetes.
     *
     * @throws IllegalArgumentException with a message that shows the right form
     */
    public static long parse(String text) {
        Matcher parts = FORM.matcher(text);
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    Text.quote(text) + " is not a size; write it like 1048576, 512Ki, 128Mi or 100G");
        }
        // Not BigDecimal: on Java 25, initialising that class holds up the start of a server or a command.
        String number = parts.group(1);
        int point = number.indexOf('.');
        int powerOfTen = point < 0 ? 0 : point + 1 - number.length();
        BigInteger digits = new BigInteger(number.replace(".", ""));
        if (parts.group(2) != null) {
            digits = digits.shiftLeft(10 * (BINARY_UNITS.indexOf(parts.group(2)) + 1));
        } else if (parts.group(3) != null) {
            powerOfTen += 3 * (DECIMAL_UNITS.indexOf(parts.group(3)) + 1);
        } else if (parts.group(4) != null) {
            powerOfTen += Integer.parseInt(parts.group(4));
        }
        BigInteger scale = BigInteger.TEN.pow(Math.abs(powerOfTen));
        BigInteger bytes = powerOfTen >= 0
                ? digits.multiply(scale)
                : digits.add(scale).subtract(BigInteger.ONE).divide(scale);
        try {
            return bytes.longValueExact();
        } catch (ArithmeticException e) {
            throw new IllegalArgumentException(Text.quote(text) + " is too large a size", e);
        }
    }

    /** Returns text that {@link #parse} reads as exactly {@code bytes}, in the largest binary unit that allows it. */
    public static String format(long bytes) {
        int unit = bytes <= 0 ? 0 : Long.numberOfTrailingZeros(bytes) / 10;
        return unit == 0 ? Long.toString(bytes) : (bytes >> (10 * unit)) + (BINARY_UNITS.charAt(unit - 1) + "i");
    }
}
