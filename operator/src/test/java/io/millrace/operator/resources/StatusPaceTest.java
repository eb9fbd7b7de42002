package io.millrace.operator.resources;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StatusPaceTest {
    private final StatusPace pace = new StatusPace(5_000, 50);

    @Test
    void aResourceWaitsBetweenItsWrites() {
        assertThat(pace.admit("a", 0)).isZero();
        assertThat(pace.admit("a", 2_000)).isEqualTo(3_000);
        assertThat(pace.admit("b", 2_000)).isZero();
        assertThat(pace.admit("a", 5_000)).isZero();
    }

    @Test
    void aThousandChangesAtOnceAreSpreadOut() {
        for (long nowMs : new long[] {0, 1_000}) {
            assertThat(IntStream.range(0, 1_000).filter(i -> pace.admit("topic" + i, nowMs) == 0))
                    .hasSize(50);
        }
    }

    @Test
    void resourcesThatNeverStopChangingGetEqualShares() {
        int[] writes = new int[1_000];
        for (long nowMs = 0; nowMs < 100_000; nowMs += 500) {
            for (int i = 0; i < writes.length; i++) {
                writes[i] += pace.admit("group" + i, nowMs) == 0 ? 1 : 0;
            }
        }
        assertThat(writes).containsOnly(5);
    }
}
