package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs transactions and named producers under faults. It takes the properties of {@link SimulationTest}. */
class BankSimulationTest {
    static LongStream seeds() {
        return SimulationTest.seeds(40);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void everyTransferIsBookedExactlyOnce(long seed) {
        assertThat(Simulation.runBank(seed, Trace.fromProperty())).isPositive();
    }
}
