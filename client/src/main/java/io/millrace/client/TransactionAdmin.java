package io.millrace.client;

import io.grpc.Channel;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.DescribeProducerRequest;
import io.millrace.v1.DescribeProducerResponse;
import io.millrace.v1.DescribeTransactionRequest;
import io.millrace.v1.ExpireTransactionRequest;
import io.millrace.v1.ExpireTransactionResponse;
import io.millrace.v1.ListTransactionsRequest;
import io.millrace.v1.ListTransactionsResponse;
import io.millrace.v1.TransactionDescription;
import io.millrace.v1.TransactionServiceGrpc;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Inspects transactions and named producers; {@link Admin#transactions} returns it. Calls behave as {@link Admin}'s. */
public final class TransactionAdmin {
    private final Channel channel;
    private final Duration timeout;

    TransactionAdmin(Channel channel, Duration timeout) {
        this.channel = channel;
        this.timeout = timeout;
    }

    /** Returns every name that writes transactions, with its latest, by name. */
    public List<TransactionDescription> list() {
        return list(ListTransactionsRequest.newBuilder());
    }

    /** Returns the transactions that are open, committing or aborting, by name. */
    public List<TransactionDescription> listUnfinished() {
        return list(ListTransactionsRequest.newBuilder().setOnlyUnfinished(true));
    }

    /**
     * Returns a name's latest transaction, with its partitions and groups.
     *
     * @throws MillraceException with {@code PRODUCER_NOT_FOUND}
     */
    public TransactionDescription describe(String name) {
        return call(stub -> stub.describeTransaction(
                        DescribeTransactionRequest.newBuilder().setName(name).build()))
                .getDescription();
    }

    /**
     * Aborts a name's open transaction, as its timeout would. One that is decided is never changed.
     *
     * @throws MillraceException with {@code PRODUCER_NOT_FOUND}
     */
    public ExpireTransactionResponse expire(String name) {
        return call(stub -> stub.expireTransaction(
                ExpireTransactionRequest.newBuilder().setName(name).build()));
    }

    /**
     * Returns the last call of a {@link NamedProducer}.
     *
     * @throws MillraceException with {@code PRODUCER_NOT_FOUND}
     */
    public DescribeProducerResponse describeProducer(String name) {
        return AdminChannel.call(
                BrokerServiceGrpc.newBlockingStub(channel),
                timeout,
                stub -> stub.describeProducer(DescribeProducerRequest.newBuilder()
                        .setProducerName(name)
                        .build()));
    }

    private List<TransactionDescription> list(ListTransactionsRequest.Builder request) {
        List<TransactionDescription> all = new ArrayList<>();
        do {
            ListTransactionsResponse page = call(stub -> stub.listTransactions(request.build()));
            all.addAll(page.getTransactionsList());
            request.setPageToken(page.getNextPageToken());
        } while (!request.getPageToken().isEmpty());
        return List.copyOf(all);
    }

    private <T> T call(Function<TransactionServiceGrpc.TransactionServiceBlockingStub, T> rpc) {
        return AdminChannel.call(TransactionServiceGrpc.newBlockingStub(channel), timeout, rpc);
    }
}
