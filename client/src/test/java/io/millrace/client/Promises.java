package io.millrace.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.millrace.client.DeliveryException.Outcome;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Numbered records, and the check of what a producer said about them against what a log holds. */
final class Promises {
    private Promises() {}

    static ProducerRecord numbered(int number, int valueBytes) {
        return ProducerRecord.of(
                FakeBroker.TOPIC,
                null,
                ByteBuffer.allocate(valueBytes).putInt(number).array());
    }

    static DeliveryException failureOf(CompletableFuture<?> future) {
        return assertInstanceOf(
                DeliveryException.class,
                assertThrows(CompletionException.class, future::join).getCause());
    }

    /** Checks one partition, to which records were sent in the order of their numbers. */
    static void check(Map<Integer, CompletableFuture<RecordPosition>> sent, List<Integer> log) {
        Set<Integer> stored = new HashSet<>(log);
        assertThat(stored.size()).as("distinct records").isEqualTo(log.size());
        assertThat(log).isSorted();
        assertThat(sent.keySet().containsAll(stored)).isTrue();
        sent.forEach((number, future) -> {
            assertThat(future).isDone();
            if (!future.isCompletedExceptionally()) {
                assertThat(log.get((int) future.join().offset())).isEqualTo(number);
            } else if (stored.contains(number)) {
                assertThat(failureOf(future).outcome()).as("record %d", number).isEqualTo(Outcome.UNKNOWN);
            }
        });
    }

    static void checkNoHoles(Map<Integer, CompletableFuture<RecordPosition>> sent, List<Integer> log) {
        assertThat(log)
                .isEqualTo(sent.keySet().stream().sorted().limit(log.size()).toList());
    }
}
