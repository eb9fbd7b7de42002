package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs whole clusters under faults. {@code -Dmillrace.seeds=N} sets how many, {@code -Dmillrace.firstSeed=N} where they
 * start, and {@code -Dmillrace.seed=N} runs one alone, for which {@code -Dmillrace.trace=events} tells the story.
 * {@code -Dmillrace.faults=FLIP_BIT,WIPE} adds those faults to every seed's own selection, and
 * {@code -Dmillrace.compacted=true} makes every topic a compacted one. {@code -Dmillrace.groups=true} gives every
 * cluster a consumer group.
 */
class SimulationTest {
    static LongStream all() {
        return seeds(400);
    }

    static LongStream seeds(long unlessSet) {
        Long only = Long.getLong("millrace.seed");
        long first = Long.getLong("millrace.firstSeed", 0);
        return only != null
                ? LongStream.of(only)
                : LongStream.range(first, first + Long.getLong("millrace.seeds", unlessSet));
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("all")
    void aClusterStaysSafeUnderFaultsAndRecoversUnaided(long seed) {
        assertThat(Simulation.run(seed, Trace.fromProperty())).isPositive();
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3})
    @DisabledIfSystemProperty(named = "millrace.seed", matches = ".+")
    void aSeedGivesTheSameTraceTwice(long seed) {
        List<String> first = traceOf(seed);

        assertThat(first).hasSizeGreaterThan(1_000).isEqualTo(traceOf(seed)).isNotEqualTo(traceOf(seed + 1));
    }

    private static List<String> traceOf(long seed) {
        List<String> lines = new ArrayList<>();
        Simulation.run(seed, new Trace(Trace.Detail.MESSAGES, lines::add));
        return lines;
    }
}
