package io.millrace.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UnitsTest {
    @ParameterizedTest
    @CsvSource({
        "500ms,500,500ms",
        "90s,90000,1m30s",
        "1h30m,5400000,1h30m",
        "7d,604800000,7d",
        "0s,0,0s",
        "1m5ms,60005,1m5ms"
    })
    void readsAndWritesDurations(String text, long ms, String canonical) {
        assertThat(Durations.parseMs(text)).isEqualTo(ms);
        assertThat(Durations.format(ms)).isEqualTo(canonical);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "7", "-1s", "1.5h", "30m1h", "7 d", "1w", "999999999999999d"})
    void refusesOtherDurations(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Durations.parseMs(text))
                .withMessageContaining("duration");
    }

    @ParameterizedTest
    @CsvSource({
        "1048576,1048576,1Mi",
        "1.5Gi,1610612736,1536Mi",
        "100G,100000000000,97656250Ki",
        "1k,1000,1000",
        "1e3,1000,1000",
        "1E,1000000000000000000,976562500000000Ki",
        "0.1,1,1",
        "0,0,0"
    })
    void readsAndWritesSizes(String text, long bytes, String canonical) {
        assertThat(Sizes.parse(text)).isEqualTo(bytes);
        assertThat(Sizes.format(bytes)).isEqualTo(canonical);
    }

    @Test
    void sizesAgreeWithDecimalArithmetic() {
        var units =
                Map.of("", "1", "Ki", "1024", "Gi", "1073741824", "k", "1e3", "T", "1e12", "e-4", "1e-4", "E+2", "100");
        var random = new Random(1);
        for (int i = 0; i < 500; i++) {
            String whole = Integer.toString(random.nextInt(100_000));
            String fraction = "0".repeat(random.nextInt(12)) + random.nextInt(1_000);
            for (String number : List.of(whole, whole + ".", "." + fraction, "+" + whole + "." + fraction)) {
                units.forEach((unit, factor) -> assertThat(Sizes.parse(number + unit))
                        .as(number + unit)
                        .isEqualTo(new BigDecimal(number)
                                .multiply(new BigDecimal(factor))
                                .setScale(0, RoundingMode.CEILING)
                                .longValueExact()));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-1", "100m", "1MB", "1K", "1 Mi", "8Ei", "1e99"})
    void refusesOtherSizes(String text) {
        assertThatIllegalArgumentException().isThrownBy(() -> Sizes.parse(text)).withMessageContaining("size");
    }
}
