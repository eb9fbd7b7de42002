package io.millrace.cli.consume;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;

class WindowTest {
    @Test
    void recordsAndPartitionsThatCameAfterTheEndAreLeftOut() {
        Window window = new Window(Window.NO_LIMIT, Window.NO_LIMIT);
        window.endAt(Map.of(0, 2L, 1, 5L));

        assertThat(window.admit(0, 1, Long.MAX_VALUE)).isTrue();
        assertThat(window.admit(0, 2, 0)).isFalse();
        assertThat(window.admit(2, 0, 0)).isFalse();
        assertThat(window.isDone(Map.of(0, 3L, 1, 4L, 2, 0L))).isFalse();
        assertThat(window.isDone(Map.of(0, 3L, 1, 5L, 2, 0L))).isTrue();
    }

    @Test
    void aPartitionStopsAtItsFirstLateRecordAndAQuietOneWhenTheTimeHasCome() {
        Window window = new Window(Window.NO_LIMIT, 100);

        assertThat(window.admit(0, 0, 99)).isTrue();
        assertThat(window.admit(0, 1, 100)).isFalse();
        assertThat(window.admit(0, 2, 50)).isFalse();
        assertThat(window.needsEnd(99)).isFalse();
        assertThat(window.isDone(Map.of(0, 3L, 1, 0L))).isFalse();
        assertThat(window.needsEnd(100)).isTrue();
        window.endAt(Map.of(0, 9L, 1, 0L));
        assertThat(window.isDone(Map.of(0, 3L, 1, 0L))).isTrue();
    }

    @Test
    void aPartitionInWhichAnotherMemberHasStoppedForTheTimeIsDone() {
        Window window = new Window(Window.NO_LIMIT, 100);
        window.endAt(Map.of(0, 9L, 1, 9L));
        Map<Integer, Long> positions = Map.of(0, 3L, 1, 4L);

        window.lookAhead(positions, Set.of(0), (_, _) -> OptionalLong.of(100));
        assertThat(window.isDone(positions)).as("with its own unfinished").isFalse();
        assertThat(window.admit(0, 3, 100)).isFalse();
        window.lookAhead(positions, Set.of(0), (_, _) -> OptionalLong.of(99));
        window.lookAhead(positions, Set.of(0), (_, _) -> OptionalLong.empty());
        assertThat(window.isDone(positions)).isFalse();

        window.lookAhead(positions, Set.of(0), (_, offset) -> OptionalLong.of(96 + offset));
        assertThat(window.isDone(positions)).isTrue();
    }

    @Test
    void onlyPrintedRecordsCountTowardsTheMost() {
        Window window = new Window(1, 100);

        assertThat(window.admit(0, 0, 200)).isFalse();
        assertThat(window.admit(1, 0, 0)).isTrue();
        assertThat(window.admit(1, 1, 0)).isFalse();
        assertThat(window.isDone(Map.of(0, 1L, 1, 2L))).isTrue();
    }
}
