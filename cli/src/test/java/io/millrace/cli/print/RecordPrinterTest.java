package io.millrace.cli.print;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.millrace.cli.console.Console;
import io.millrace.cli.console.FakeDescriptors;
import io.millrace.cli.console.LineBuffer;
import io.millrace.cli.print.RecordPrinter.Content;
import io.millrace.cli.print.TextPrinter.Field;
import io.millrace.v1.Header;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RecordPrinterTest {
    private static final byte[] BINARY = {(byte) 0xFF, 0};
    private static final String TRICKY = "\033[2J\r\n\té🙂" + (char) 0x9B + (char) 0x202E;
    private static final List<Header> HEADERS = List.of(
            Header.newBuilder().setKey("a").setValue(ByteString.EMPTY).build(),
            Header.newBuilder().setKey("b").build());

    private final ByteArrayOutputStream stdout = new ByteArrayOutputStream();
    private final LineBuffer out = new LineBuffer(new Console(
            InputStream.nullInputStream(),
            stdout,
            OutputStream.nullOutputStream(),
            Map.of(),
            new FakeDescriptors(false, false)));

    @Test
    void aPipeGetsTheBytesUntouched() {
        print(new TextPrinter(out, List.of(), false), value(BINARY), value(null));

        assertThat(stdout.toByteArray()).containsExactly(0xFF, 0, '\n', '\n');
    }

    @Test
    void aTerminalGetsEscapes() {
        assertThat(print(new TextPrinter(out, List.of(), true), value(TRICKY.getBytes(UTF_8)), value(BINARY)))
                .isEqualTo("\\u001b[2J\\r\\n\té🙂\\u009b\\u202e\n\\xff\\u0000\n");
    }

    @Test
    void fieldsComeInTheOrderAskedFor() {
        List<Field> fields = List.of(Field.OFFSET, Field.HEADERS, Field.TIMESTAMP, Field.PARTITION, Field.KEY);

        assertThat(print(
                        new TextPrinter(out, fields, false),
                        new Content(2, 7, 1_500, new byte[] {'k'}, new byte[] {'v'}, HEADERS)))
                .isEqualTo("7\ta=,b\t1970-01-01T00:00:01.500Z\t2\tk\tv\n");
    }

    @Test
    void jsonKeepsNullEmptyAndBinaryApart() {
        assertThat(print(new JsonPrinter(out, false), new Content(2, 7, 0, new byte[0], null, HEADERS), value(BINARY)))
                .isEqualTo("""
                        {"partition":2,"offset":7,"timestamp":"1970-01-01T00:00:00.000Z","key":"","value":null,\
                        "headers":[{"key":"a","value":""},{"key":"b","value":null}]}
                        {"partition":0,"offset":0,"timestamp":null,"key":null,"value":{"base64":"/wA="},"headers":[]}
                        """);
    }

    @Test
    void jsonForATerminalIsStillJson() {
        assertThat(print(new JsonPrinter(out, true), value(TRICKY.getBytes(UTF_8))))
                .contains("\"value\":\"\\u001B[2J\\r\\n\\té🙂\\u009b\\u202e\"");
    }

    @Test
    void onlyWholeLinesAreWritten() {
        TextPrinter printer = new TextPrinter(out, List.of(), false);
        for (int i = 0; i < 100; i++) {
            printer.print(value(new byte[9_999]));
            assertThat(stdout.size() % 10_000).isZero();
        }
        assertThat(stdout.size()).isGreaterThan(900_000);
    }

    private String print(RecordPrinter printer, Content... records) {
        List.of(records).forEach(printer::print);
        out.flush();
        return stdout.toString(UTF_8);
    }

    private static Content value(byte[] value) {
        return new Content(0, 0, -1, null, value, List.of());
    }
}
