package io.millrace.faults.transaction;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import io.grpc.StatusRuntimeException;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.client.MillraceClient;
import io.millrace.client.NamedProducer;
import io.millrace.client.ProducerRecord;
import io.millrace.faults.Actor;
import io.millrace.faults.Channels;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.Position;
import io.millrace.v1.ProduceRequest;
import java.time.Duration;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** A named producer of transfers. It repeats a call until it is answered, and at times once more. */
final class TransferWriter implements Actor {
    /** One way to make a named producer's call. */
    interface Call {
        List<Position> make(long sequence, List<Transfer> transfers);
    }

    private final String name;
    private final Ledger ledger;
    private final Call call;
    private final RandomGenerator random;
    private List<Transfer> current = List.of();
    private long sequence;

    private TransferWriter(String name, Ledger ledger, RandomGenerator random, Call call) {
        this.name = name;
        this.ledger = ledger;
        this.random = random;
        this.call = call;
    }

    static TransferWriter withClient(String name, Ledger ledger, MillraceClient client, RandomGenerator random) {
        NamedProducer producer = client.namedProducer(name);
        return new TransferWriter(
                name,
                ledger,
                random,
                (sequence, transfers) -> producer.send(
                        sequence,
                        transfers.stream()
                                .map(each -> ProducerRecord.of(
                                        TransferWorkload.NAME,
                                        each.id().getBytes(UTF_8),
                                        each.text().getBytes(UTF_8)))
                                .toList()));
    }

    /** Each attempt goes to any broker. Some are given up so soon that the next overtakes them. */
    static TransferWriter withStubs(String name, Ledger ledger, Channels channels, RandomGenerator random) {
        return new TransferWriter(name, ledger, random, (sequence, transfers) -> {
            var request = ProduceRequest.newBuilder()
                    .setTopic(TransferWorkload.NAME)
                    .setProducerName(name)
                    .setSequence(sequence);
            transfers.forEach(each -> request.addRecordsBuilder()
                    .setKey(ByteString.copyFromUtf8(each.id()))
                    .setValue(ByteString.copyFromUtf8(each.text())));
            return BrokerServiceGrpc.newBlockingStub(channels.any(random))
                    .withDeadlineAfter(Duration.ofMillis(random.nextInt(5) == 0 ? random.nextLong(1, 30) : 3_000))
                    .produce(request.build())
                    .getPositionsList();
        });
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public void step() throws InterruptedException {
        if (current.isEmpty()) {
            sequence += random.nextInt(1, 4);
            current = IntStream.range(0, random.nextInt(1, 6))
                    .mapToObj(index -> Transfer.random(name + "/" + sequence + "/" + index, random))
                    .toList();
            Thread.sleep(100);
        }
        try {
            List<Position> positions = call.make(sequence, current);
            for (int i = 0; i < current.size(); i++) {
                Position position = positions.get(i);
                ledger.acknowledged.add(
                        new Ledger.Placed(current.get(i), position.getPartition(), position.getOffset()));
            }
            if (random.nextInt(8) != 0) {
                current = List.of();
            }
        } catch (StatusRuntimeException | MillraceException e) {
            ledger.failed(name, GrpcErrors.fromThrowable(e));
        }
    }

    @Override
    public void close() {}
}
