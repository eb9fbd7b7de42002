package io.millrace.bench.load;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The client JVM of the benchmark of transactions. For each case it warms up, and prints one line for each run: the
 * producers, transactions a second, and the median and 99th percentile of a commit in milliseconds.
 */
public final class TransactionLoad {
    /** Starts each line of figures. */
    public static final String ANSWER = "run ";

    static final String TOPIC = "transactions";

    private static final int RECORDS_PER_TRANSACTION = 12;
    private static final Values VALUES = new Values(100);

    private final LongAdder committed = new LongAdder();

    /** One system's client. */
    interface Client {
        Writer open(String name);

        /** Reads committed records until there are so many, and a moment longer; returns how many there were. */
        long count(long expected);
    }

    /** One transactional producer. */
    interface Writer extends AutoCloseable {
        void begin();

        void send(int partition, byte[] value);

        void commit();

        @Override
        void close();
    }

    private TransactionLoad() {}

    /** Takes the client's kind, an address, the milliseconds of warm-up and of a run, the runs, and the cases. */
    public static void main(String[] args) {
        try {
            ClientKind kind = ClientKind.valueOf(args[0]);
            LoadClient admin = kind.connect(args[1], false);
            admin.createTopic(TOPIC, 3);
            while (!((ClusterClient) admin).isInSync(TOPIC)) {
                Thread.sleep(50);
            }
            admin.close();
            Client client =
                    kind == ClientKind.KAFKA ? new KafkaTransactions(args[1]) : new MillraceTransactions(args[1]);
            new TransactionLoad()
                    .measure(
                            client,
                            Duration.ofMillis(Long.parseLong(args[2])),
                            Duration.ofMillis(Long.parseLong(args[3])),
                            Integer.parseInt(args[4]),
                            Stream.of(args).skip(5).map(Integer::valueOf).toList());
        } catch (Exception e) {
            Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
            System.exit(1);
        }
        System.exit(0);
    }

    private void measure(Client client, Duration warmUp, Duration length, int runs, List<Integer> cases)
            throws InterruptedException, ExecutionException {
        List<Writer> writers = IntStream.range(0, Collections.max(cases))
                .mapToObj(index -> client.open("writer-" + index))
                .toList();
        run(writers, warmUp);
        for (int run = 0; run < runs; run++) {
            for (int producers : cases) {
                long start = System.nanoTime();
                long[] commitNanos = run(writers.subList(0, producers), length);
                System.out.printf(
                        Locale.ROOT,
                        "%s%d %.1f %.3f %.3f%n",
                        ANSWER,
                        producers,
                        commitNanos.length * 1e9 / (System.nanoTime() - start),
                        commitNanos[commitNanos.length / 2] / 1e6,
                        commitNanos[commitNanos.length * 99 / 100] / 1e6);
            }
        }
        writers.forEach(Writer::close);
        long expected = committed.sum() * RECORDS_PER_TRANSACTION;
        long found = client.count(expected);
        if (found != expected) {
            throw new IllegalStateException(found + " records are committed, not " + expected);
        }
    }

    /** Returns how long each commit took, in ascending order. */
    private long[] run(List<Writer> writers, Duration length) throws InterruptedException, ExecutionException {
        long end = System.nanoTime() + length.toNanos();
        LongStream.Builder all = LongStream.builder();
        try (var threads = Executors.newCachedThreadPool()) {
            List<Callable<LongStream>> work = writers.stream()
                    .<Callable<LongStream>>map(writer -> () -> transactUntil(writer, end))
                    .toList();
            for (var times : threads.invokeAll(work)) {
                times.get().forEach(all);
            }
        }
        return all.build().sorted().toArray();
    }

    private LongStream transactUntil(Writer writer, long endNanos) {
        LongStream.Builder times = LongStream.builder();
        do {
            writer.begin();
            for (int record = 0; record < RECORDS_PER_TRANSACTION; record++) {
                writer.send(record % LoadClient.PARTITIONS, VALUES.get(record));
            }
            long start = System.nanoTime();
            writer.commit();
            times.add(System.nanoTime() - start);
            committed.increment();
        } while (System.nanoTime() - endNanos < 0);
        return times.build();
    }
}
