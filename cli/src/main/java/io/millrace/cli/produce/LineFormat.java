package io.millrace.cli.produce;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.api.Text;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** How a line gives a record's key and value. */
interface LineFormat {
    /** The line is the value, and there is no key. */
    LineFormat VALUE_ONLY = line -> new Parts(null, line);

    /** A record's key and value. */
    @SuppressWarnings("ArrayRecordComponent") // Only carries the two; it is never compared or printed.
    record Parts(byte @Nullable [] key, byte[] value) {}

    Parts split(byte[] line) throws BadLine;

    /** The key is what comes before the first {@code separator}, and the value what comes after it. */
    static LineFormat separatedBy(String separator) {
        byte[] wanted = separator.getBytes(UTF_8);
        return line -> {
            for (int at = 0; at + wanted.length <= line.length; at++) {
                if (line[at] == wanted[0] && Arrays.equals(line, at, at + wanted.length, wanted, 0, wanted.length)) {
                    return new Parts(
                            Arrays.copyOf(line, at), Arrays.copyOfRange(line, at + wanted.length, line.length));
                }
            }
            throw new BadLine(
                    "it lacks the key separator " + (separator.equals("\t") ? "(a tab)" : Text.quote(separator)));
        };
    }
}
