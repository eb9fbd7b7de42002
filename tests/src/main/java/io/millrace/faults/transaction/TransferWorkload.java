package io.millrace.faults.transaction;

import com.google.protobuf.MessageOrBuilder;
import com.google.protobuf.TextFormat;
import io.grpc.StatusRuntimeException;
import io.millrace.api.MillraceException;
import io.millrace.client.MillraceClient;
import io.millrace.client.ReaderPosition;
import io.millrace.faults.Channels;
import io.millrace.faults.Crew;
import io.millrace.faults.Workload;
import io.millrace.tests.Cluster;
import io.millrace.tests.ServerProcess;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.DescribeGroupResponse;
import io.millrace.v1.FetchRequest;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Named producers write transfers, and a group of workers turns each into a debit, a credit and a receipt, in
 * transactions that hold the group's offsets too.
 */
public final class TransferWorkload implements Workload {
    /** Of the workload, its input topic and its group. */
    static final String NAME = "transfers";

    /** These two are shorter than many faults. */
    static final Duration SESSION = Duration.ofSeconds(4);

    static final Duration TIMEOUT = Duration.ofSeconds(5);

    private static final int INPUT_PARTITIONS = 4;
    private static final int OUTPUT_PARTITIONS = 2;

    private final List<String> addresses;
    private final Channels channels;
    private final MillraceClient client;
    private final Ledger ledger = new Ledger();
    private final Crew writers = new Crew(ledger.surprises::add);
    private final Crew workers = new Crew(ledger.surprises::add);
    private final List<EntryReader> readers = new ArrayList<>();
    private final List<Ledger.Placed> inputs = new ArrayList<>();
    private final List<Entry> outputs = new ArrayList<>();

    /** Creates the workload; nothing connects yet. */
    public TransferWorkload(Cluster cluster) {
        addresses = cluster.brokers().stream().map(ServerProcess::address).toList();
        channels = new Channels(addresses);
        client = MillraceClient.builder(addresses.getFirst())
                .callTimeout(Duration.ofSeconds(15))
                .build();
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public void start(long seed) throws InterruptedException {
        create(NAME, INPUT_PARTITIONS);
        for (String topic : Entry.TOPICS) {
            create(topic, OUTPUT_PARTITIONS);
            readers.add(new EntryReader(topic + "-reader", ledger, client.reader(topic)));
        }
        readers.forEach(workers::start);
        var random = new SplittableRandom(seed);
        writers.start(TransferWriter.withClient("named-java", ledger, client, random.split()));
        writers.start(TransferWriter.withStubs("named-stub", ledger, channels, random.split()));
        workers.start(new WorkerKeeper("java", ledger, addresses, random.split()));
        for (int index = 0; index < 2; index++) {
            workers.start(new StubWorker("stub-" + index, ledger, channels, random.split()));
        }
    }

    @Override
    public Supplier<List<String>> watchProgress() {
        int before = ledger.acknowledged.size();
        return () -> {
            Set<String> done = ledger.followed.stream().map(Entry::transfer).collect(Collectors.toSet());
            List<Ledger.Placed> through = ledger.acknowledged.stream()
                    .skip(before)
                    .filter(placed -> done.contains(placed.transfer().id()))
                    .toList();
            return Stream.concat(
                            IntStream.range(0, INPUT_PARTITIONS)
                                    .filter(partition -> through.stream().noneMatch(at -> at.partition() == partition))
                                    .mapToObj(partition -> "an output for a new transfer in partition " + partition),
                            writers.names().stream()
                                    .filter(writer -> through.stream()
                                            .noneMatch(at -> at.transfer().id().startsWith(writer)))
                                    .map(writer -> "an output for a new transfer of " + writer))
                    .toList();
        };
    }

    @Override
    public void quiesce() throws InterruptedException {
        writers.stop();
    }

    @Override
    public List<String> unsettled() {
        try {
            List<String> left = new ArrayList<>();
            DescribeGroupResponse group = client.admin().groups().describe(NAME);
            if (!group.getGroup().hasLag() || group.getGroup().getLag() != 0) {
                left.add("the group lags: " + oneLine(group));
            }
            client.admin().transactions().listUnfinished().forEach(each -> left.add("unfinished: " + oneLine(each)));
            if (left.isEmpty()) {
                readAll(left);
            }
            return left;
        } catch (MillraceException | StatusRuntimeException e) {
            return List.of("a call fails with " + e.getMessage());
        }
    }

    @Override
    public void close() {
        writers.requestStop();
        workers.requestStop();
        channels.close();
        try {
            // What the worker processes printed is collected as they end.
            workers.stop();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            client.close();
        }
    }

    @Override
    public List<String> check() {
        return Stream.concat(ledger.surprises.stream(), TransferChecker.check(ledger, inputs, outputs).stream())
                .toList();
    }

    @Override
    public String summary() {
        Map<Attempt.Outcome, Long> outcomes = ledger.attempts.values().stream()
                .collect(Collectors.groupingBy(Attempt::outcome, TreeMap::new, Collectors.counting()));
        return "%d transfers, %d outputs; transactions %s; workers' mishaps %s"
                .formatted(inputs.size(), outputs.size(), outcomes, ledger.mishaps);
    }

    @Override
    public void save(Path file) throws IOException {
        Files.write(
                file,
                Stream.<Collection<?>>of(ledger.surprises, new TreeMap<>(ledger.attempts).values(), inputs, outputs)
                        .flatMap(Collection::stream)
                        .map(Object::toString)
                        .toList());
    }

    private void create(String topic, int partitions) throws InterruptedException {
        client.admin()
                .createTopic(
                        topic,
                        TopicSpec.newBuilder()
                                .setPartitions(partitions)
                                .setReplicas(3)
                                .build());
        channels.awaitTopic(topic);
    }

    private void readAll(List<String> left) {
        inputs.clear();
        outputs.clear();
        for (int partition = 0; partition < INPUT_PARTITIONS; partition++) {
            for (var record : read(NAME, partition, left).records()) {
                inputs.add(new Ledger.Placed(
                        Transfer.parse(record.getValue().toStringUtf8()), partition, record.getOffset()));
            }
        }
        for (int index = 0; index < Entry.TOPICS.size(); index++) {
            String topic = Entry.TOPICS.get(index);
            Map<Integer, ReaderPosition> positions = readers.get(index).reader().positions();
            for (int partition = 0; partition < OUTPUT_PARTITIONS; partition++) {
                Contents contents = read(topic, partition, left);
                contents.records()
                        .forEach(record ->
                                outputs.add(Entry.parse(topic, record.getValue().toStringUtf8())));
                if (Objects.requireNonNull(positions.get(partition)).offset() < contents.end()) {
                    left.add("the reader of " + topic + " " + partition + " is not at " + contents.end());
                }
            }
        }
    }

    private record Contents(List<io.millrace.v1.Record> records, long end) {}

    /** Reads plain records, which the broker filters. */
    private Contents read(String topic, int partition, List<String> left) {
        List<io.millrace.v1.Record> records = new ArrayList<>();
        var request = FetchRequest.newBuilder().setTopic(topic).setPartition(partition);
        FetchResponse response;
        do {
            response = BrokerServiceGrpc.newBlockingStub(channels.to(partition % channels.size()))
                    .withDeadlineAfter(Duration.ofSeconds(10))
                    .fetch(request.build());
            records.addAll(response.getRecordsList());
            request.setOffset(response.getNextOffset());
        } while (response.getNextOffset() < response.getLastStableOffset());
        if (response.getLastStableOffset() != response.getHighWatermark()) {
            left.add("the last stable offset of %s %d is %d, and its end %d"
                    .formatted(topic, partition, response.getLastStableOffset(), response.getHighWatermark()));
        }
        return new Contents(records, response.getHighWatermark());
    }

    private static String oneLine(MessageOrBuilder message) {
        return TextFormat.printer().emittingSingleLine(true).printToString(message);
    }
}
