package io.millrace.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.junit.jupiter.api.Test;

class RoutePollsTest {
    private static final long PAUSE = 20 * Nanos.MILLISECOND;
    private static final int TOPICS = 10;

    private final RoutePolls polls = new RoutePolls();
    private final long[] polledAt = new long[TOPICS];
    private long now;

    /** Lets each topic, with a route of version 1, try after each pause, and returns how often each has polled. */
    private int[] pollFor(int pauses) {
        int[] counts = new int[TOPICS];
        for (int i = 0; i < pauses; i++) {
            now += PAUSE;
            for (int topic = 0; topic < TOPICS; topic++) {
                if (polls.tryPoll(1, polledAt[topic], PAUSE, now)) {
                    polledAt[topic] = now;
                    counts[topic]++;
                }
            }
        }
        return counts;
    }

    @Test
    void oneTopicAsksForAllUntilThereIsNews() {
        polls.saw(1);
        assertThat(Arrays.stream(pollFor(20)).sum()).isEqualTo(20);

        polls.saw(2);
        assertThat(pollFor(1)).containsOnly(1);
    }

    @Test
    void eachTopicAsksOnceASecondAllTheSame() {
        assertThat(pollFor(100)).containsOnly(100, 2);
    }
}
