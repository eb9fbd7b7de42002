package io.millrace.client;

import io.grpc.stub.StreamObserver;
import io.millrace.api.MillraceException;
import io.millrace.v1.AbortTransactionRequest;
import io.millrace.v1.AbortTransactionResponse;
import io.millrace.v1.Ack;
import io.millrace.v1.AddOffsetsRequest;
import io.millrace.v1.AddOffsetsResponse;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.CommitTransactionRequest;
import io.millrace.v1.CommitTransactionResponse;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.InitTransactionsRequest;
import io.millrace.v1.InitTransactionsResponse;
import io.millrace.v1.Transaction;
import io.millrace.v1.TransactionServiceGrpc;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** The coordinator of one name, under its broker's monitor. It writes no markers. */
final class FakeTransactions extends TransactionServiceGrpc.TransactionServiceImplBase {
    static final long PRODUCER_ID = 500;

    /** By epoch: whether the transaction was committed. */
    final Map<Integer, Boolean> outcomes = new ConcurrentHashMap<>();

    final List<CommitOffsetsRequest> offsets = new CopyOnWriteArrayList<>();
    final AtomicInteger commitCalls = new AtomicInteger();

    /** While set, writes fail with it. */
    volatile MillraceException writeFailure;

    volatile MillraceException offsetsFailure;

    /** While set, a commit fails with it, and is not made. */
    volatile MillraceException commitFailure;

    /** While set, a commit is made and fails with it all the same. */
    volatile MillraceException lostAnswer;

    private final FakeBroker broker;
    private final List<CommittedOffset> pending = new ArrayList<>();

    FakeTransactions(FakeBroker broker) {
        this.broker = broker;
    }

    void checkOpen(Transaction transaction) {
        throwIfSet(writeFailure);
        if (outcomes.containsKey(transaction.getProducerEpoch())) {
            throw new MillraceException(ErrorReason.ERROR_REASON_TRANSACTION_CLOSED, "closed");
        }
    }

    @Override
    public void initTransactions(InitTransactionsRequest request, StreamObserver<InitTransactionsResponse> response) {
        broker.answer(
                response,
                () -> InitTransactionsResponse.newBuilder()
                        .setTransaction(Transaction.newBuilder()
                                .setName(request.getName())
                                .setProducerId(PRODUCER_ID))
                        .build());
    }

    @Override
    public void addOffsets(AddOffsetsRequest request, StreamObserver<AddOffsetsResponse> response) {
        broker.answer(response, () -> {
            throwIfSet(offsetsFailure);
            checkOpen(request.getTransaction());
            offsets.add(request.getOffsets());
            pending.addAll(request.getOffsets().getOffsetsList());
            return AddOffsetsResponse.getDefaultInstance();
        });
    }

    @Override
    public void commitTransaction(
            CommitTransactionRequest request, StreamObserver<CommitTransactionResponse> response) {
        broker.answer(response, () -> {
            commitCalls.incrementAndGet();
            throwIfSet(commitFailure);
            Transaction next = end(request.getTransaction(), true);
            throwIfSet(lostAnswer);
            return CommitTransactionResponse.newBuilder().setNext(next).build();
        });
    }

    @Override
    public void abortTransaction(AbortTransactionRequest request, StreamObserver<AbortTransactionResponse> response) {
        broker.answer(
                response,
                () -> AbortTransactionResponse.newBuilder()
                        .setNext(end(request.getTransaction(), false))
                        .build());
    }

    private Transaction end(Transaction transaction, boolean commits) {
        if (outcomes.putIfAbsent(transaction.getProducerEpoch(), commits) == null) {
            if (commits) {
                pending.forEach(offset -> broker.group.stored.put(
                        offset.getPartition(),
                        Ack.newBuilder().setNextOffset(offset.getOffset()).build()));
            }
            pending.clear();
        }
        return transaction.toBuilder()
                .setProducerEpoch(transaction.getProducerEpoch() + 1)
                .build();
    }

    private static void throwIfSet(MillraceException failure) {
        if (failure != null) {
            throw failure;
        }
    }
}
