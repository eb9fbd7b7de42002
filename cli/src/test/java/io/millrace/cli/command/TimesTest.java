package io.millrace.cli.command;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TimesTest {
    private static final Instant NOW = Instant.parse("2026-12-01T12:00:00Z");
    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            2026-11-01T09:30:00.250Z  | 2026-11-01T09:30:00.250Z
            2026-11-01T09:30-05:00    | 2026-11-01T14:30:00Z
            2026-11-01 09:30:00+0200  | 2026-11-01T07:30:00Z
            2026-11-01T09:30          | 2026-11-01T08:30:00Z
            2026-07-01                | 2026-06-30T22:00:00Z
            1h30m                     | 2026-12-01T10:30:00Z
            2d ago                    | 2026-11-29T12:00:00Z
            99999d                    | 1970-01-01T00:00:00Z
            """)
    void readsTimesAndDurationsAgo(String text, Instant expected) {
        assertThat(Times.parse(text, NOW, BERLIN)).hasValue(expected.toEpochMilli());
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "15", "-1", "yesterday", "01/02/2026", "2026-02-30", "+999999999-01-01", "09:30"})
    void guessesNothing(String text) {
        assertThat(Times.parse(text, NOW, BERLIN)).isEmpty();
    }
}
