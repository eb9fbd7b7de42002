package io.millrace.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.batch.Compression;
import io.millrace.client.FakeProduce.Fault;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The seed fixes the records and the series of faults; which request meets which fault is up to the threads. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ProducerFaultTest {
    private static final int PARTITIONS = 3;
    private static final int BUFFER_BYTES = 32 << 10;
    private static final List<Fault> PASSING = List.of(
            Fault.DROP_RESPONSE,
            Fault.BREAK_BEFORE_APPEND,
            Fault.BREAK_AFTER_APPEND,
            Fault.BUSY,
            Fault.DISK_FULL,
            Fault.UNACKNOWLEDGED);

    @AutoClose
    private final FakeBroker broker = new FakeBroker(PARTITIONS);

    private final List<Map<Integer, CompletableFuture<RecordPosition>>> sent = new ArrayList<>();

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3, 4, 5})
    void passingFaultsCostNoRecord(long seed) {
        run(seed, PASSING, ProducerOptions.builder());

        for (int partition = 0; partition < PARTITIONS; partition++) {
            assertThat(sent.get(partition).values()).noneMatch(CompletableFuture::isCompletedExceptionally);
        }
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3, 4, 5})
    void everyOutcomeIsTrueUnderAllFaults(long seed) {
        run(seed, List.of(Fault.values()), ProducerOptions.builder().deliveryTimeout(Duration.ofMillis(80 * seed)));
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3, 4, 5})
    void stoppingOnFailureLeavesNoHole(long seed) {
        run(seed, List.of(Fault.values()), ProducerOptions.builder().stopOnFailure(true));

        for (int partition = 0; partition < PARTITIONS; partition++) {
            Promises.checkNoHoles(sent.get(partition), broker.numbers(partition));
        }
    }

    private void run(long seed, List<Fault> faults, ProducerOptions.Builder options) {
        Random chaos = new Random(seed);
        broker.produceFaults = () -> chaos.nextInt(8) == 0 ? faults.get(chaos.nextInt(faults.size())) : Fault.NONE;
        IntStream.range(0, PARTITIONS).forEach(partition -> sent.add(new TreeMap<>()));
        options.batchBytes(1 << 10)
                .bufferBytes(BUFFER_BYTES)
                .requestTimeout(Duration.ofMillis(150))
                .compression(List.of(Compression.values()).get((int) (seed % Compression.values().length)));
        Random random = new Random(~seed);
        try (MillraceClient client = MillraceClient.connect(broker.address());
                Producer producer = client.producer(options.build())) {
            for (int number = 0; number < 2_500; number++) {
                int partition = random.nextInt(PARTITIONS);
                ProducerRecord record = Promises.numbered(number, 4 + random.nextInt(150));
                sent.get(partition).put(number, producer.send(record.withPartition(partition)));
                assertThat(producer.bufferedBytes()).isLessThanOrEqualTo(BUFFER_BYTES);
            }
            producer.flush();
            assertThat(producer.bufferedBytes()).isZero();
        }
        for (int partition = 0; partition < PARTITIONS; partition++) {
            Promises.check(sent.get(partition), broker.numbers(partition));
        }
    }
}
