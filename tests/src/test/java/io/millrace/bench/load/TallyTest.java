package io.millrace.bench.load;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TallyTest {
    private final Values values = new Values(100);

    @Test
    void acceptsOnlyTheRecordsThatWereWritten() {
        assertThatCode(having(2, 0, 1)::verify).doesNotThrowAnyException();
        assertThatThrownBy(having(0, 1)::verify).hasMessageContaining("but read 2");
        assertThatThrownBy(having(0, 1, 2, 2)::verify).hasMessageContaining("but read 4");
        assertThatThrownBy(having(0, 1, 1)::verify).hasMessageContaining("but read 3");
    }

    private Tally having(int... records) {
        var tally = new Tally(3, values);
        IntStream.of(records).mapToObj(values::get).forEach(tally::add);
        return tally;
    }
}
