package io.millrace.client;

import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.millrace.api.MillraceException;
import io.millrace.batch.BatchValidator;
import io.millrace.batch.RecordBatch;
import io.millrace.v1.Acks;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Outcome;
import io.millrace.v1.PackedBatch;
import io.millrace.v1.PartitionOutcome;
import io.millrace.v1.Position;
import io.millrace.v1.ProduceFailure;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceStreamRequest;
import io.millrace.v1.ProduceStreamResponse;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;

/** One ProduceStream of a {@link FakeBroker}. */
final class FakeProduce implements StreamObserver<ProduceStreamRequest> {
    static final long APPEND_TIME_MS = 777;

    /** What goes wrong with one request. Where that concerns one batch, it is the last. */
    enum Fault {
        NONE,
        DROP_RESPONSE,
        BREAK_BEFORE_APPEND,
        BREAK_AFTER_APPEND,
        BUSY,
        DISK_FULL,
        UNACKNOWLEDGED,
        INVALID,
        FORGET_PRODUCERS
    }

    /** Whether the next response says that another broker wrote the records. */
    boolean forwards;

    private final FakeBroker broker;
    private final ServerCallStreamObserver<ProduceStreamResponse> responses;
    private final int number;
    private boolean broken;

    FakeProduce(FakeBroker broker, ServerCallStreamObserver<ProduceStreamResponse> responses) {
        this.broker = broker;
        this.responses = responses;
        this.number = broker.produceStreams.incrementAndGet();
        responses.setOnCancelHandler(() -> {});
    }

    @Override
    public void onNext(ProduceStreamRequest message) {
        synchronized (broker) {
            // Stragglers from older streams are left to PartitionSequencerTest, which can order them by seed.
            if (broken || (number != broker.produceStreams.get() && !broker.servesOldStreams)) {
                return;
            }
            Fault fault = broker.produceFaults.get();
            if (fault == Fault.FORGET_PRODUCERS) {
                broker.partitions.forEach(FakePartition::forgetProducers);
            }
            var response = ProduceStreamResponse.newBuilder().setId(message.getId());
            try {
                validate(message.getRequest(), fault);
                append(message.getRequest(), fault, response);
            } catch (MillraceException e) {
                response.getFailureBuilder().setError(e.toError());
            }
            broker.serveFetches();
            broken = fault == Fault.BREAK_BEFORE_APPEND || fault == Fault.BREAK_AFTER_APPEND;
            if (broken) {
                responses.onError(FakeBroker.brokenStream());
            } else if (fault != Fault.DROP_RESPONSE) {
                responses.onNext(response.build());
            }
        }
    }

    private void validate(ProduceRequest request, Fault fault) {
        broker.checkTopic(request.getTopic(), request.getTopicId());
        if (fault == Fault.BUSY || fault == Fault.BREAK_BEFORE_APPEND) {
            throw new MillraceException(ErrorReason.ERROR_REASON_BROKER_BUSY, "busy");
        }
        if (request.hasTransaction()) {
            broker.transactions.checkOpen(request.getTransaction());
        }
        Set<Integer> seen = new HashSet<>();
        for (PackedBatch batch : request.getBatchesList()) {
            if (!seen.add(batch.getPartition()) || request.getTopicId().isEmpty()) {
                throw new AssertionError("a request must have a topic id, and one batch for each partition");
            }
            try {
                boolean invalid = fault == Fault.INVALID && seen.size() == request.getBatchesCount();
                BatchValidator.check(parse(batch), invalid ? 0 : broker.maxBatchBytes);
            } catch (MillraceException e) {
                throw e.with("partition", batch.getPartition());
            }
        }
    }

    private void append(ProduceRequest request, Fault fault, ProduceStreamResponse.Builder response) {
        ProduceFailure.Builder failure = ProduceFailure.newBuilder();
        for (PackedBatch batch : request.getBatchesList()) {
            boolean isLast = failure.getPartitionsCount() == request.getBatchesCount() - 1;
            PartitionOutcome outcome = append(batch, request.getAcks(), isLast ? fault : Fault.NONE);
            failure.addPartitions(outcome);
            response.getResponseBuilder().setForwarded(forwards).addBatchPositions(outcome.getPosition());
            if (outcome.hasError()) {
                failure.setError(outcome.getError());
            }
        }
        if (failure.hasError()) {
            response.setFailure(failure);
        }
    }

    private PartitionOutcome append(PackedBatch batch, Acks acks, Fault fault) {
        PartitionOutcome.Builder outcome = PartitionOutcome.newBuilder().setPartition(batch.getPartition());
        try {
            if (fault == Fault.DISK_FULL) {
                throw new MillraceException(ErrorReason.ERROR_REASON_DISK_FULL, "the disk is full");
            }
            Position.Builder position = broker.partitions.get(batch.getPartition()).append(parse(batch)).toBuilder();
            if (fault == Fault.UNACKNOWLEDGED) {
                var deposed = new MillraceException(ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE, "deposed");
                return outcome.setOutcome(Outcome.OUTCOME_UNKNOWN)
                        .setError(deposed.toError())
                        .build();
            }
            if (broker.appendTime) {
                position.setAppendTimeMs(APPEND_TIME_MS);
            }
            if (acks == Acks.ACKS_NONE) {
                position.setOffset(-1);
            }
            outcome.setOutcome(Outcome.OUTCOME_WRITTEN).setPosition(position);
        } catch (MillraceException e) {
            outcome.setOutcome(Outcome.OUTCOME_NOT_WRITTEN).setError(e.toError());
        }
        return outcome.build();
    }

    private static RecordBatch parse(PackedBatch batch) {
        return RecordBatch.of(ByteBuffer.wrap(batch.getData().toByteArray()));
    }

    @Override
    public void onError(Throwable cancelled) {}

    @Override
    public void onCompleted() {
        if (!broken) {
            responses.onCompleted();
        }
    }
}
