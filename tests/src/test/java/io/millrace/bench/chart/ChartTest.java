package io.millrace.bench.chart;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.bench.chart.Headline.Better;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class ChartTest {
    private final Tables tables = new Tables("""
            ## Alone

            | Median (range) | Case     | Millrace | Kafka | Ratio | Target |
            | -------------- | -------- | -------- | ----- | ----- | ------ |
            | Rate           | tuned    | 50       | 100   | 0.50  |        |
            | Time           | defaults | 1        | 10    | 0.10  |        |
            | Time           | tuned    | 1        | 2     | 0.50  |        |
            | Time           | backlog  | 1        | 900   | 0.00  |        |
            | Time           | stub     | 1        |       |       |        |

            ## Together

            | Rate           | tuned    | 300      | 100   | 3.00  |        |
            """);

    @Test
    void theCommittedChartIsWhatTheTablesInTheDocsGive() throws IOException {
        assertThat(Chart.PICTURE).content().as("Run ./dev bench chart").isEqualTo(Chart.fromTheDocs());
    }

    @Test
    void aTimeCountsInverselyAndBesideKafkasBestCase() {
        assertThat(time("defaults", "tuned").advantage(tables)).isEqualTo(2);
    }

    @Test
    void aRatioThatRoundsToZeroMattersOnlyWhereItIsKafkasBest() {
        assertThat(time("backlog", "tuned").advantage(tables)).isEqualTo(2);
        assertThatThrownBy(() -> time("backlog").advantage(tables)).hasMessageContaining("rounds to 0");
    }

    @Test
    void barsAreInProportionAndThoseThatKafkaWinsEndBeforeTheLine() {
        String picture = BarChart.draw(List.of(rate("Alone"), rate("Together")), tables);

        assertThat(picture)
                .containsSubsequence("M250 ", "h75l", "0.50×", "M250 ", "h450l", "3.0×", "M400 ", "Kafka = 1");
    }

    @Test
    void aRowThatIsAbsentOrHasNoRatioIsNamed() {
        assertThatThrownBy(() -> time("other").advantage(tables))
                .hasMessageContaining("0 rows \"Time | other\" under \"## Alone\"");
        assertThatThrownBy(() -> time("stub").advantage(tables)).hasMessageContainingAll("Time | stub", "no ratio");
    }

    private static Headline rate(String section) {
        return new Headline(section, "Rate", Better.MORE, "Rate", List.of("tuned"));
    }

    private static Headline time(String... cases) {
        return new Headline("Alone", "Time", Better.LESS, "Time", List.of(cases));
    }
}
