package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.millrace.api.MillraceException;
import io.millrace.api.TopicNames;
import io.millrace.api.TransactionAction;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.coordination.Terms;
import io.millrace.v1.AddOffsetsRequest;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.InitTransactionsRequest;
import io.millrace.v1.PackedBatch;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.Transaction;
import io.millrace.v1.TransactionState;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** The words in which scripted tests of the name "pay" are written. */
abstract class TransactionScenario extends GroupScenario {
    static final String NAME = "pay";

    private int readers;

    @Override
    void start(long seed, int partitions) {
        super.start(seed, partitions);
        cluster.provideTransactionState();
        converge();
    }

    <T> T through(BrokerHost host, Function<RunningBroker, CompletableFuture<T>> call) {
        return cluster.await(later(host, call));
    }

    <T> CompletableFuture<T> later(BrokerHost host, Function<RunningBroker, CompletableFuture<T>> call) {
        RunningBroker broker = host.running();
        return broker.call(() -> call.apply(broker));
    }

    /** Through any broker that is neither down nor frozen. */
    <T> T ask(Function<RunningBroker, CompletableFuture<T>> call) {
        return through(
                world.anyOf(cluster.brokers.stream()
                        .filter(broker ->
                                broker.isUp() && !broker.running().process.isPaused())
                        .toList()),
                call);
    }

    Transaction init() {
        return init(60_000);
    }

    Transaction init(long timeoutMs) {
        InitTransactionsRequest request = InitTransactionsRequest.newBuilder()
                .setName(NAME)
                .setTimeoutMs(timeoutMs)
                .build();
        return ask(broker -> broker.core.transactions().start(request, null));
    }

    static ProduceRequest.Builder records(String... values) {
        ProduceRequest.Builder request = ProduceRequest.newBuilder().setTopic("t");
        Stream.of(values).forEach(value -> request.addRecordsBuilder().setValue(ByteString.copyFromUtf8(value)));
        return request;
    }

    void put(Transaction transaction, int index, String... values) {
        ProduceRequest request =
                records(values).setPartition(index).setTransaction(transaction).build();
        ask(broker -> broker.produce(request));
    }

    /** Writes the transaction's first batch in each of some partitions, from {@code index} on. */
    void putPacked(Transaction transaction, int index, String... values) {
        ProduceRequest.Builder request =
                ProduceRequest.newBuilder().setTopic("t").setTransaction(transaction);
        for (String value : values) {
            RecordBatch batch = Values.batchOf(List.of(value)).build();
            batch.stampTransaction(transaction.getProducerId(), (short) transaction.getProducerEpoch(), 0);
            PackedBatch packed = PackedBatch.newBuilder()
                    .setPartition(index + request.getBatchesCount())
                    .setData(UnsafeByteOperations.unsafeWrap(batch.buffer()))
                    .build();
            request.addBatches(packed);
        }
        ask(broker -> broker.produce(request.build()));
    }

    /** As {@code member} if that is not null. */
    void addOffset(Transaction transaction, SimulatedConsume member, long offset) {
        AddOffsetsRequest.Builder request = AddOffsetsRequest.newBuilder().setTransaction(transaction);
        request.getOffsetsBuilder()
                .setGroup("g")
                .addOffsetsBuilder()
                .setTopic("t")
                .setOffset(offset);
        if (member != null) {
            request.getOffsetsBuilder()
                    .setMemberId(member.assignment().getMemberId())
                    .setMemberEpoch(member.assignment().getMemberEpoch());
        }
        ask(broker -> broker.core.transactions().addOffsets(request.build()));
    }

    Transaction commit(Transaction transaction) {
        return ask(broker -> broker.core.transactions().end(transaction, true, false));
    }

    Transaction abort(Transaction transaction) {
        return ask(broker -> broker.core.transactions().end(transaction, false, false));
    }

    TransactionState state() {
        return ask(broker -> broker.core.transactions().describe(NAME)).getState();
    }

    BrokerHost nameCoordinator() {
        return cluster.broker(statePartition().record().getLeader());
    }

    PartitionHistory statePartition() {
        List<PartitionHistory> all = cluster.history.partitions().stream()
                .filter(each -> each.topicName.equals(TopicNames.TRANSACTION_STATE))
                .toList();
        return all.get(Terms.partitionOf(NAME, all.size()));
    }

    /** Checks all that a new read-committed reader gets. */
    void assertCommitted(String... values) {
        BrokerHost host =
                cluster.brokers.stream().filter(BrokerHost::isUp).findFirst().orElseThrow();
        SimulatedConsume reader = working(host, member("t").setGroup("reader" + readers++));
        until(List.of(values) + " for a reader", () -> reader.values().size() >= values.length);
        world.advance(2_000);
        assertThat(reader.values()).containsExactlyInAnyOrder(values);
        reader.die();
    }

    /** Checks a refusal with its advice, and with what it says of a commit's outcome unless that is null. */
    void assertAdvised(ErrorReason reason, TransactionAction action, String outcome, ThrowingCallable call) {
        assertThatThrownBy(call).isInstanceOfSatisfying(MillraceException.class, why -> {
            assertThat(why.reason()).as(why.getMessage()).isEqualTo(reason);
            assertThat(TransactionAction.of(why, null)).isEqualTo(action);
            if (outcome != null) {
                assertThat(why.metadata()).containsEntry("outcome", outcome);
            }
        });
    }
}
