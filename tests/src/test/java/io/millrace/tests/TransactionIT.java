package io.millrace.tests;

import static io.millrace.tests.Records.record;
import static io.millrace.tests.Records.valuesOf;
import static io.millrace.tests.Refusal.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.v1.AbortTransactionRequest;
import io.millrace.v1.Acks;
import io.millrace.v1.AddOffsetsRequest;
import io.millrace.v1.CommitTransactionRequest;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.DescribeProducerRequest;
import io.millrace.v1.DescribeTransactionRequest;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.ExpireTransactionRequest;
import io.millrace.v1.FetchOffsetsRequest;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.InitTransactionsRequest;
import io.millrace.v1.Isolation;
import io.millrace.v1.PackedBatch;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceResponse;
import io.millrace.v1.Transaction;
import io.millrace.v1.TransactionDescription;
import io.millrace.v1.TransactionServiceGrpc;
import io.millrace.v1.TransactionTopic;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Transactions and named producers as a generated stub sees them. Faults are in the broker's simulation. */
class TransactionIT {
    private final Stubs stubs = SharedServer.stubs();
    private final TransactionServiceGrpc.TransactionServiceBlockingStub transactions =
            TransactionServiceGrpc.newBlockingStub(stubs.channel).withDeadlineAfter(Duration.ofMinutes(1));
    private final String name = "name-" + Stubs.newName();
    private final String topic = stubs.newTopic();

    @Test
    void theBrokerFiltersAbortedRecordsAndHoldsOpenOnesBack() {
        Transaction second = commit(put(init(), "kept"));
        Transaction third = abort(put(second, "dropped"));
        put(third, "open");

        FetchResponse committed = stubs.fetch(Stubs.readOf(topic, 0));
        FetchResponse all = stubs.fetch(Stubs.readOf(topic, 0).setIsolation(Isolation.ISOLATION_READ_UNCOMMITTED));

        assertThat(valuesOf(committed.getRecordsList())).containsExactly("kept");
        assertThat(committed.getNextOffset())
                .isEqualTo(committed.getLastStableOffset())
                .isEqualTo(4);
        assertThat(valuesOf(all.getRecordsList())).containsExactly("kept", "dropped", "open");
        assertThat(all.getHighWatermark()).isEqualTo(5);
    }

    @Test
    void aWaitingFetchIsWokenByTheCommit() throws Exception {
        Transaction transaction = put(init(), "value");
        var waiting = stubs.futures()
                .fetch(Stubs.readOf(topic, 0).setMaxWaitMs(50_000).build());

        commit(transaction);

        assertThat(valuesOf(waiting.get().getRecordsList())).containsExactly("value");
    }

    @Test
    void offsetsAreCommittedWithTheRecords() {
        Transaction transaction = put(init(), "output");
        AddOffsetsRequest.Builder add = AddOffsetsRequest.newBuilder().setTransaction(transaction);
        add.getOffsetsBuilder()
                .setGroup(name)
                .addOffsetsBuilder()
                .setTopic(topic)
                .setOffset(7);
        FetchOffsetsRequest fetch =
                FetchOffsetsRequest.newBuilder().setGroup(name).build();

        transactions.addOffsets(add.build());

        assertThat(stubs.groups().fetchOffsets(fetch).getOffsetsList()).isEmpty();
        TransactionDescription open = transactions
                .describeTransaction(
                        DescribeTransactionRequest.newBuilder().setName(name).build())
                .getDescription();
        assertThat(open.getTopicsList()).map(TransactionTopic::getTopic).containsExactly(topic);
        assertThat(open.getGroupsList()).containsExactly(name);
        Eventually.holds(() -> assertThat(SharedServer.process().httpGet("/q/metrics"))
                .containsPattern("millrace_transaction_oldest_open_seconds \\d*(\\.\\d*)?[1-9]"));
        commit(transaction);
        init();
        assertThat(stubs.groups().fetchOffsets(fetch).getOffsetsList())
                .map(CommittedOffset::getOffset)
                .containsExactly(7L);
    }

    @Test
    void eachFailureSaysWhatToDo() {
        Transaction expired = put(init(), "slow");
        transactions.expireTransaction(
                ExpireTransactionRequest.newBuilder().setName(name).build());

        assertThat(assertRefused(ErrorReason.ERROR_REASON_TRANSACTION_CLOSED, () -> put(expired, "more"))
                        .metadata())
                .containsEntry("action", "abort");
        assertThat(assertRefused(ErrorReason.ERROR_REASON_TRANSACTION_ABORTED, () -> commit(expired))
                        .metadata())
                .containsEntry("action", "abort")
                .containsEntry("outcome", "aborted");
        Transaction zombie = abort(expired);
        init();
        assertThat(assertRefused(ErrorReason.ERROR_REASON_PRODUCER_FENCED, () -> put(zombie, "late"))
                        .metadata())
                .containsEntry("action", "give_up");
    }

    @Test
    void aNamedProducersRepetitionGivesTheSamePositions() {
        ProduceRequest.Builder call = Stubs.to(topic).addRecords(record("a")).addRecords(record("b"));
        ProduceResponse first = stubs.produce(call.setProducerName(name).setSequence(41));

        assertThat(stubs.produce(call)).isEqualTo(first);

        assertThat(valuesOf(stubs.readAll(topic, 0))).containsExactly("a", "b");
        assertThat(stubs.broker()
                        .describeProducer(DescribeProducerRequest.newBuilder()
                                .setProducerName(name)
                                .build())
                        .getLastSequence())
                .isEqualTo(41);
        assertRefused(ErrorReason.ERROR_REASON_SEQUENCE_PASSED, () -> stubs.produce(call.setSequence(40)));
    }

    @Test
    void badInputIsRefusedAndWritesNothing() {
        Transaction transaction = init();
        ProduceRequest.Builder plain = Stubs.to(topic).addRecords(record("x"));
        BatchBuilder batch = Records.batch(Compression.NONE, List.of(record("x")));
        PackedBatch.Builder stolenId = Records.packed(batch.build(transaction.getProducerId(), (short) 0, 0));
        for (ProduceRequest.Builder request : List.of(
                plain.clone().setSequence(1),
                plain.clone().setProducerName(name),
                plain.clone().setProducerName(name).setSequence(-1),
                plain.clone().setProducerName(name).setSequence(1).setAcks(Acks.ACKS_LEADER),
                plain.clone().setProducerName(name).setSequence(1).setTransaction(transaction),
                plain.clone().setTransaction(transaction).setAcks(Acks.ACKS_NONE),
                Stubs.to(topic).addBatches(stolenId),
                Stubs.to(topic).addBatches(stolenId).setTransaction(transaction))) {
            assertRefused(ErrorReason.ERROR_REASON_INVALID_FIELD, () -> stubs.produce(request));
        }
        for (String bad : List.of("", "line\nbreak", "n".repeat(256))) {
            assertRefused(
                    ErrorReason.ERROR_REASON_INVALID_NAME,
                    () -> transactions.initTransactions(
                            InitTransactionsRequest.newBuilder().setName(bad).build()));
        }
        assertRefused(
                ErrorReason.ERROR_REASON_INVALID_FIELD,
                () -> transactions.initTransactions(InitTransactionsRequest.newBuilder()
                        .setName(name)
                        .setTimeoutMs(900_001)
                        .build()));
        assertRefused(
                ErrorReason.ERROR_REASON_PRODUCER_NOT_FOUND,
                () -> put(transaction.toBuilder().setName(name + "-other").build(), "x"));
        assertThat(stubs.appended(topic)).isZero();
    }

    private Transaction init() {
        return transactions
                .initTransactions(
                        InitTransactionsRequest.newBuilder().setName(name).build())
                .getTransaction();
    }

    private Transaction put(Transaction transaction, String value) {
        stubs.produce(Stubs.to(topic).addRecords(record(value)).setTransaction(transaction));
        return transaction;
    }

    private Transaction commit(Transaction transaction) {
        return transactions
                .commitTransaction(CommitTransactionRequest.newBuilder()
                        .setTransaction(transaction)
                        .build())
                .getNext();
    }

    private Transaction abort(Transaction transaction) {
        return transactions
                .abortTransaction(AbortTransactionRequest.newBuilder()
                        .setTransaction(transaction)
                        .build())
                .getNext();
    }
}
