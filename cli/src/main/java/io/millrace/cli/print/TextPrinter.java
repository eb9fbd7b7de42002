package io.millrace.cli.print;

import io.millrace.cli.console.Figures;
import io.millrace.cli.console.LineBuffer;
import io.millrace.cli.console.TerminalText;
import io.millrace.v1.Header;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints the chosen fields and the value, with tabs between them. */
public record TextPrinter(LineBuffer out, List<Field> fields, boolean toTerminal) implements RecordPrinter {
    /** What {@code --print} can name. The value comes last unless it is given a place. */
    public enum Field {
        KEY,
        PARTITION,
        OFFSET,
        TIMESTAMP,
        HEADERS,
        VALUE;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Adds the value to the fields if they lack it. */
    public TextPrinter {
        if (!fields.contains(Field.VALUE)) {
            fields = Stream.concat(fields.stream(), Stream.of(Field.VALUE)).toList();
        }
    }

    @Override
    public void print(Content record) {
        for (int i = 0; i < fields.size(); i++) {
            if (i > 0) {
                out.write('\t');
            }
            switch (fields.get(i)) {
                case KEY -> bytes(record.key());
                case PARTITION -> out.print(Integer.toString(record.partition()));
                case OFFSET -> out.print(Long.toString(record.offset()));
                case TIMESTAMP -> out.print(record.timestampMs() < 0 ? "" : Figures.time(record.timestampMs()));
                case HEADERS -> headers(record.headers());
                case VALUE -> bytes(record.value());
            }
        }
        out.endLine();
    }

    private void headers(List<Header> headers) {
        String separator = "";
        for (Header header : headers) {
            out.print(separator);
            bytes(header.getKeyBytes().toByteArray());
            if (header.hasValue()) {
                out.write('=');
                bytes(header.getValue().toByteArray());
            }
            separator = ",";
        }
    }

    private void bytes(byte @Nullable [] bytes) {
        if (bytes == null) {
            return;
        }
        if (toTerminal) {
            out.print(TerminalText.of(bytes));
        } else {
            out.write(bytes);
        }
    }
}
