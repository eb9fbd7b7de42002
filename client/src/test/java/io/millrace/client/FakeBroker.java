package io.millrace.client;

import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.millrace.api.GrpcErrors;
import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.Cursor;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.InitProducerRequest;
import io.millrace.v1.InitProducerResponse;
import io.millrace.v1.ListOffsetsRequest;
import io.millrace.v1.ListOffsetsResponse;
import io.millrace.v1.LookupTopicRequest;
import io.millrace.v1.LookupTopicResponse;
import io.millrace.v1.PartitionOffsets;
import io.millrace.v1.ProduceStreamRequest;
import io.millrace.v1.ProduceStreamResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A broker of one topic on a real loopback server, with faults that a test chooses. Its monitor guards its logs. */
final class FakeBroker extends BrokerServiceGrpc.BrokerServiceImplBase implements AutoCloseable {
    static final String TOPIC = "orders";

    final List<FakePartition> partitions = new CopyOnWriteArrayList<>();
    final List<FakeFetch> fetches = new CopyOnWriteArrayList<>();
    final FakeGroup group = new FakeGroup(this);
    final FakeTransactions transactions = new FakeTransactions(this);
    final AtomicInteger producerIds = new AtomicInteger();
    final AtomicInteger produceStreams = new AtomicInteger();

    volatile String topicId = "first";
    volatile int maxBatchBytes = 1 << 20;
    volatile boolean appendTime;
    volatile boolean servesOldStreams;
    /** Calls that start while this is set are never answered. */
    volatile boolean frozen;

    volatile Supplier<FakeProduce.Fault> produceFaults = () -> FakeProduce.Fault.NONE;
    volatile Function<Cursor, MillraceException> refuseFetch = cursor -> null;
    volatile BooleanSupplier breakFetch = () -> false;

    private Server server;
    private int port;

    FakeBroker(int partitionCount) {
        growTo(partitionCount);
        start();
    }

    void start() {
        try {
            server = NettyServerBuilder.forAddress(
                            new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port))
                    .maxInboundMessageSize(Limits.MAX_MESSAGE_BYTES)
                    .addService(this)
                    .addService(group)
                    .addService(transactions)
                    .build()
                    .start();
            port = server.getPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Stops the server. The logs stay, for {@link #start}. */
    @Override
    public void close() {
        try {
            server.shutdownNow().awaitTermination();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    String address() {
        return "127.0.0.1:" + port;
    }

    synchronized void growTo(int count) {
        while (partitions.size() < count) {
            partitions.add(new FakePartition(partitions.size()));
        }
    }

    synchronized void recreateTopic() {
        int count = partitions.size();
        partitions.clear();
        growTo(count);
        topicId += " again";
        serveFetches();
    }

    synchronized List<Integer> numbers(int partition) {
        return partitions.get(partition).numbers();
    }

    synchronized List<RecordBatch> batches(int partition) {
        return new ArrayList<>(partitions.get(partition).batches);
    }

    synchronized void append(int partition, RecordBatch batch) {
        partitions.get(partition).append(batch);
        serveFetches();
    }

    synchronized void serveFetches() {
        fetches.forEach(FakeFetch::serve);
    }

    void checkTopic(String name, String id) {
        if (!name.equals(TOPIC)) {
            throw new MillraceException(ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND, "no such topic");
        }
        if (!id.isEmpty() && !id.equals(topicId)) {
            throw new MillraceException(ErrorReason.ERROR_REASON_TOPIC_RECREATED, "recreated");
        }
    }

    @Override
    public StreamObserver<ProduceStreamRequest> produceStream(StreamObserver<ProduceStreamResponse> responses) {
        return new FakeProduce(this, (ServerCallStreamObserver<ProduceStreamResponse>) responses);
    }

    @Override
    public synchronized void fetchStream(FetchStreamRequest request, StreamObserver<FetchResponse> responses) {
        if (!frozen) {
            fetches.add(new FakeFetch(this, request, (ServerCallStreamObserver<FetchResponse>) responses));
            serveFetches();
        }
    }

    @Override
    public void initProducer(InitProducerRequest request, StreamObserver<InitProducerResponse> response) {
        answer(
                response,
                () -> InitProducerResponse.newBuilder()
                        .setProducerId(producerIds.getAndIncrement())
                        .build());
    }

    @Override
    public void lookupTopic(LookupTopicRequest request, StreamObserver<LookupTopicResponse> response) {
        answer(response, () -> {
            checkTopic(request.getTopic(), "");
            return LookupTopicResponse.newBuilder()
                    .setTopicId(topicId)
                    .addAllLeaders(Collections.nCopies(partitions.size(), 0))
                    .setMaxBatchBytes(maxBatchBytes)
                    .build();
        });
    }

    @Override
    public void listOffsets(ListOffsetsRequest request, StreamObserver<ListOffsetsResponse> response) {
        answer(response, () -> {
            checkTopic(request.getTopic(), "");
            List<Integer> wanted = request.getPartitionsCount() > 0
                    ? request.getPartitionsList()
                    : IntStream.range(0, partitions.size()).boxed().toList();
            ListOffsetsResponse.Builder offsets =
                    ListOffsetsResponse.newBuilder().setTopicId(topicId);
            for (int index : wanted) {
                if (index >= partitions.size()) {
                    throw Failures.partitionNotFound(TOPIC, index, partitions.size());
                }
                PartitionOffsets.Builder entry = offsets.addPartitionsBuilder()
                        .setPartition(index)
                        .setLatest(partitions.get(index).end());
                if (request.hasTimestampMs()) {
                    entry.setOffsetAtTime(offsetAt(partitions.get(index), request.getTimestampMs()));
                }
            }
            return offsets.build();
        });
    }

    static RuntimeException brokenStream() {
        return Status.UNAVAILABLE.withDescription("cut by the test").asRuntimeException();
    }

    private static long offsetAt(FakePartition partition, long timestampMs) {
        for (RecordBatch batch : partition.batches) {
            for (RecordCursor at = batch.records(); at.next(); ) {
                if (at.timestamp() >= timestampMs) {
                    return at.offset();
                }
            }
        }
        return partition.end();
    }

    synchronized <T> void answer(StreamObserver<T> response, Supplier<T> value) {
        if (frozen) {
            return;
        }
        try {
            response.onNext(value.get());
            response.onCompleted();
        } catch (MillraceException e) {
            response.onError(GrpcErrors.toStatus(e));
        }
    }
}
