package io.millrace.base;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ThreadLoopTest {
    private final List<Object> seen = new CopyOnWriteArrayList<>();
    private final ThreadLoop loop = new ThreadLoop("test", seen::add);
    private final CompletableFuture<Boolean> done = new CompletableFuture<>();

    @AfterEach
    void close() {
        loop.close();
    }

    @Test
    void tasksAndTimersWithoutADelayRunInOrder() {
        for (int i = 0; i < 1_000; i += 2) {
            int number = i;
            loop.execute(() -> seen.add(number));
            loop.schedule(0, () -> seen.add(number + 1));
        }
        loop.execute(() -> done.complete(true));

        done.join();
        assertThat(seen).isEqualTo(IntStream.range(0, 1_000).boxed().toList());
    }

    @Test
    void aQueueThatNeverEmptiesHoldsUpNoTimer() {
        loop.execute(this::spin);
        loop.schedule(1, () -> done.complete(true));

        assertThat(done.join()).isTrue();
    }

    private void spin() {
        loop.execute(this::spin);
    }

    @Test
    void aTimerThatIsDueCanStillBeCancelled() {
        loop.execute(() -> {
            loop.schedule(0, () -> seen.add("cancelled")).cancel();
            loop.execute(() -> done.complete(true));
        });

        done.join();
        assertThat(seen).isEmpty();
    }

    @Test
    void closingKeepsWhatWaitsAndDropsWhatComesLater() {
        loop.execute(() -> {
            loop.execute(() -> seen.add("waiting"));
            loop.execute(() -> done.complete(true));
            loop.close();
            loop.execute(() -> seen.add("late"));
        });

        done.join();
        assertThat(seen).containsExactly("waiting");
    }

    @Test
    void aTaskThatThrowsIsReported() {
        RuntimeException bug = new IllegalStateException();
        loop.execute(() -> {
            throw bug;
        });
        loop.execute(() -> done.complete(true));

        done.join();
        assertThat(seen).containsExactly(bug);
    }
}
