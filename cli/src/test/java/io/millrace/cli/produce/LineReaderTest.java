package io.millrace.cli.produce;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LineReaderTest {
    private static final int LIMIT = 1 << 20;
    private static final String UNTIDY = "\uFEFFa\r\n\r\n \t\n é🙂\rb \n\uFEFFlast";

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
    void dropsMarksCarriageReturnsAndBlankLinesButCountsThem(String encoding) throws Exception {
        for (int chunk : new int[] {1, 3, 1_000}) {
            LineReader lines = new LineReader(trickle(UNTIDY.getBytes(Charset.forName(encoding)), chunk), false, LIMIT);

            assertThat(lines.next()).asString(UTF_8).isEqualTo("a");
            assertThat(lines.next()).asString(UTF_8).isEqualTo(" é🙂\rb ");
            assertThat(lines.lineNumber()).isEqualTo(4);
            assertThat(lines.next()).asString(UTF_8).isEqualTo("last");
            assertThat(lines.next()).isNull();
            assertThat(lines.blankLines()).isEqualTo(2);
        }
    }

    @Test
    void rawKeepsEveryByte() throws Exception {
        assertThat(all(new LineReader(trickle(UNTIDY.getBytes(UTF_8), 2), true, LIMIT), UTF_8))
                .containsExactly("\uFEFFa\r", "\r", " \t", " é🙂\rb ", "\uFEFFlast");
        assertThat(all(new LineReader(trickle(new byte[] {'\n', '\n'}, 2), true, LIMIT), UTF_8))
                .containsExactly("", "");
        assertThat(all(new LineReader(InputStream.nullInputStream(), true, LIMIT), UTF_8))
                .isEmpty();
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3, 4})
    void rawLinesJoinToTheInputHoweverItArrives(long seed) throws Exception {
        Random random = new Random(seed);
        byte[] input = new byte[3 << 20];
        random.nextBytes(input);
        int longLine = random.nextInt(LIMIT);
        Arrays.fill(input, longLine, longLine + 900_000, (byte) 'x');
        input[input.length - 1] = '\n';

        List<String> lines = all(new LineReader(trickle(input, 1 + random.nextInt(400_000)), true, LIMIT), ISO_8859_1);

        assertThat(Arrays.mismatch((String.join("\n", lines) + "\n").getBytes(ISO_8859_1), input))
                .isEqualTo(-1);
    }

    @Test
    void theLimitCountsOnlyWhatIsSent() throws Exception {
        LineReader lines = new LineReader(trickle("\uFEFF12345\r\n123456\n".getBytes(UTF_8), 1), false, 5);

        assertThat(lines.next()).hasSize(5);
        assertThatThrownBy(lines::next).isInstanceOf(BadLine.class);
        assertThat(lines.lineNumber()).isEqualTo(2);
    }

    @Test
    void anEndlessLineIsRefused() {
        InputStream endless = new InputStream() {
            @Override
            public int read() {
                return 'x';
            }

            @Override
            public int read(byte[] target, int offset, int length) {
                Arrays.fill(target, offset, offset + length, (byte) 'x');
                return length;
            }
        };

        assertThatThrownBy(new LineReader(endless, false, LIMIT)::next).hasMessageContaining("maxBatchBytes");
    }

    @Test
    void aShortFirstLineDoesNotWaitForMoreInput() throws Exception {
        InputStream stalled = InputStream.nullInputStream();
        stalled.close();

        assertThat(new LineReader(new SequenceInputStream(trickle(new byte[] {'a', '\n'}, 9), stalled), false, LIMIT)
                        .next())
                .containsExactly('a');
    }

    @Test
    void brokenUtf16IsBlamedOnItsLine() throws Exception {
        byte[] input = "\uFEFFa\nb\nc?d\n".getBytes(UTF_16LE);
        input[13] = (byte) 0xDC;
        LineReader lines = new LineReader(trickle(input, 1_000), false, LIMIT);

        assertThat(lines.next()).containsExactly('a');
        assertThat(lines.next()).containsExactly('b');
        assertThatThrownBy(lines::next).isInstanceOf(BadLine.class);
        assertThat(lines.lineNumber()).isEqualTo(3);
    }

    @Test
    void utf16WithoutAMarkIsRefused() {
        assertThatThrownBy(new LineReader(trickle("ab\n".getBytes(UTF_16LE), 9), false, LIMIT)::next)
                .hasMessageContaining("UTF-16");
    }

    private static List<String> all(LineReader reader, Charset charset) throws IOException, BadLine {
        List<String> lines = new ArrayList<>();
        for (byte[] line = reader.next(); line != null; line = reader.next()) {
            lines.add(new String(line, charset));
        }
        return lines;
    }

    private static InputStream trickle(byte[] bytes, int chunk) {
        return new ByteArrayInputStream(bytes) {
            @Override
            public synchronized int read(byte[] target, int offset, int length) {
                return super.read(target, offset, Math.min(length, chunk));
            }
        };
    }
}
