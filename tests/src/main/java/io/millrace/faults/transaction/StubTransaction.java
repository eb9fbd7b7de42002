package io.millrace.faults.transaction;

import com.google.protobuf.ByteString;
import io.grpc.StatusRuntimeException;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.api.TransactionAction;
import io.millrace.faults.Channels;
import io.millrace.v1.AbortTransactionRequest;
import io.millrace.v1.AddOffsetsRequest;
import io.millrace.v1.Assignment;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.CommitTransactionRequest;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.Delivery;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.Transaction;
import io.millrace.v1.TransactionServiceGrpc;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** One attempt of a {@link StubWorker}. Each call goes to any broker. */
final class StubTransaction {
    static final Duration DEADLINE = Duration.ofSeconds(3);

    final List<Delivery> deliveries;

    private final Ledger ledger;
    private final Channels channels;
    private final RandomGenerator random;
    private final Transaction transaction;
    private final Assignment member;
    private final List<Entry> entries = new ArrayList<>();

    /** The writes that are still to be made. */
    private final Deque<Runnable> writes = new ArrayDeque<>();

    private Attempt attempt;
    private boolean aborts;
    private @Nullable Transaction next;

    StubTransaction(
            String id,
            Transaction transaction,
            Assignment member,
            List<Delivery> deliveries,
            Ledger ledger,
            Channels channels,
            RandomGenerator random) {
        this.transaction = transaction;
        this.member = member;
        this.deliveries = deliveries;
        this.ledger = ledger;
        this.channels = channels;
        this.random = random;
        deliveries.stream()
                .flatMap(delivery -> delivery.getRecordsList().stream())
                .forEach(record -> entries.addAll(
                        Transfer.parse(record.getValue().toStringUtf8()).entries(id)));
        attempt = new Attempt(id, entries.size() / Entry.TOPICS.size(), Attempt.Outcome.NOT_COMMITTED);
        ledger.note(attempt);
        List<Runnable> all = new ArrayList<>(List.<Runnable>of(this::addOffsets));
        Entry.TOPICS.forEach(topic -> all.add(() -> produce(topic)));
        Collections.shuffle(all, random);
        writes.addAll(all);
    }

    /** Makes up to so many of the writes. One that fails dooms the transaction. */
    void write(int most) {
        try {
            for (int i = 0; i < most && !writes.isEmpty() && !aborts; i++) {
                writes.removeFirst().run();
            }
        } catch (StatusRuntimeException e) {
            ledger.failed(transaction.getName(), GrpcErrors.fromThrowable(e));
            aborts = true;
        }
    }

    void doom() {
        aborts = true;
    }

    /** Makes one attempt to write the rest and end the transaction, and returns whether there is no more to try. */
    boolean tryToEnd() {
        write(Integer.MAX_VALUE);
        try {
            next = aborts ? abort() : commit();
            return true;
        } catch (StatusRuntimeException e) {
            MillraceException failure = GrpcErrors.fromThrowable(e);
            ledger.failed(transaction.getName(), failure);
            if (!aborts && "aborted".equals(failure.metadata().get("outcome"))) {
                note(Attempt.Outcome.REFUSED);
                aborts = true;
            }
            return TransactionAction.of(failure, TransactionAction.RETRY) == TransactionAction.GIVE_UP;
        }
    }

    boolean isCommitted() {
        return attempt.outcome() == Attempt.Outcome.COMMITTED;
    }

    /** Returns the transaction after this one, or null if the instance cannot go on. */
    @Nullable
    Transaction next() {
        return next;
    }

    private Transaction commit() {
        note(Attempt.Outcome.UNKNOWN);
        Transaction following = coordinator()
                .commitTransaction(CommitTransactionRequest.newBuilder()
                        .setTransaction(transaction)
                        .build())
                .getNext();
        note(Attempt.Outcome.COMMITTED);
        return following;
    }

    private Transaction abort() {
        return coordinator()
                .abortTransaction(AbortTransactionRequest.newBuilder()
                        .setTransaction(transaction)
                        .build())
                .getNext();
    }

    private void produce(String topic) {
        var request = ProduceRequest.newBuilder().setTopic(topic).setTransaction(transaction);
        entries.stream()
                .filter(entry -> entry.topic().equals(topic))
                .forEach(entry -> request.addRecordsBuilder()
                        .setKey(ByteString.copyFromUtf8(entry.key()))
                        .setValue(ByteString.copyFromUtf8(entry.text())));
        BrokerServiceGrpc.newBlockingStub(channels.any(random))
                .withDeadlineAfter(DEADLINE)
                .produce(request.build());
    }

    private void addOffsets() {
        Map<Integer, CommittedOffset> last = new TreeMap<>();
        for (Delivery delivery : deliveries) {
            last.put(
                    delivery.getPartition(),
                    CommittedOffset.newBuilder()
                            .setTopic(delivery.getTopic())
                            .setPartition(delivery.getPartition())
                            .setOffset(delivery.getNextOffset())
                            .build());
        }
        coordinator()
                .addOffsets(AddOffsetsRequest.newBuilder()
                        .setTransaction(transaction)
                        .setOffsets(CommitOffsetsRequest.newBuilder()
                                .setGroup(TransferWorkload.NAME)
                                .setMemberId(member.getMemberId())
                                .setMemberEpoch(member.getMemberEpoch())
                                .addAllOffsets(last.values()))
                        .build());
    }

    private TransactionServiceGrpc.TransactionServiceBlockingStub coordinator() {
        return TransactionServiceGrpc.newBlockingStub(channels.any(random)).withDeadlineAfter(DEADLINE);
    }

    private void note(Attempt.Outcome outcome) {
        attempt = attempt.with(outcome);
        ledger.note(attempt);
    }
}
