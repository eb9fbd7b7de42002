package io.millrace.faults.transaction;

import io.grpc.StatusException;
import io.millrace.faults.Actor;
import io.millrace.faults.Channels;
import io.millrace.faults.ConsumeStream;
import io.millrace.v1.Ack;
import io.millrace.v1.Assignment;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.Delivery;
import io.millrace.v1.InitTransactionsRequest;
import io.millrace.v1.Join;
import io.millrace.v1.Transaction;
import io.millrace.v1.TransactionServiceGrpc;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Turns transfers into entries with plain stubs. It aborts some transactions, walks away from some half-way, and comes
 * back to others seconds later, as a zombie that tries to commit.
 */
final class StubWorker implements Actor {
    private record Zombie(StubTransaction transaction, long wakesAtMs) {}

    private final String name;
    private final Ledger ledger;
    private final Channels channels;
    private final RandomGenerator random;
    private final List<Zombie> zombies = new ArrayList<>();
    private final ConsumeStream stream;

    private Assignment member = Assignment.getDefaultInstance();

    /** An Assignment that came after the deliveries in hand, which belong to the one before. */
    private @Nullable Assignment news;

    private @Nullable Transaction next;
    private @Nullable StubTransaction open;
    private int names;
    private int attempts;

    StubWorker(String name, Ledger ledger, Channels channels, RandomGenerator random) {
        this.name = name;
        this.ledger = ledger;
        this.channels = channels;
        this.random = random;
        stream = new ConsumeStream(name, ledger);
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public void step() throws InterruptedException {
        zombies.removeIf(
                zombie -> nowMs() >= zombie.wakesAtMs() && zombie.transaction().tryToEnd());
        stream.attempt(() -> {
            if (open == null) {
                begin(next == null ? init() : next);
            }
            if (open != null && open.tryToEnd()) {
                ended(open);
            }
        });
    }

    /** Ends the stream. The next starts at what is committed. */
    @Override
    public void close() {
        stream.close();
    }

    private Transaction init() {
        next = TransactionServiceGrpc.newBlockingStub(channels.any(random))
                .withDeadlineAfter(StubTransaction.DEADLINE)
                .initTransactions(InitTransactionsRequest.newBuilder()
                        .setName(name + "." + names)
                        .setTimeoutMs(TransferWorkload.TIMEOUT.toMillis())
                        .setInstance(random.nextLong() | 1)
                        .build())
                .getTransaction();
        return next;
    }

    private void begin(Transaction transaction) throws InterruptedException, StatusException, TimeoutException {
        List<Delivery> deliveries = receive();
        if (deliveries.isEmpty()) {
            return;
        }
        var begun =
                new StubTransaction(name + "#" + ++attempts, transaction, member, deliveries, ledger, channels, random);
        int fate = random.nextInt(100);
        if (fate >= 12) {
            open = begun;
            return;
        }
        begun.write(random.nextInt(1, 6));
        if (fate >= 4) {
            begun.doom();
            open = begun;
            return;
        }
        ledger.count(fate == 0 ? "abandoned" : "zombie");
        if (fate > 0) {
            zombies.add(new Zombie(begun, nowMs() + random.nextLong(100, 7_000)));
        }
        // Under a new name nothing fences the old instance, so only the group keeps the two apart.
        names += random.nextInt(2);
        next = null;
        close();
    }

    private void ended(StubTransaction transaction) throws InterruptedException, StatusException, TimeoutException {
        open = null;
        next = transaction.next();
        if (!transaction.isCommitted()) {
            close();
            return;
        }
        for (Delivery delivery : transaction.deliveries) {
            stream.send(ConsumeRequest.newBuilder()
                    .setAck(Ack.newBuilder()
                            .setTopic(delivery.getTopic())
                            .setPartition(delivery.getPartition())
                            .setEpoch(delivery.getEpoch())
                            .setNextOffset(delivery.getNextOffset())));
        }
    }

    private List<Delivery> receive() throws InterruptedException, StatusException, TimeoutException {
        if (news != null) {
            member = news;
            news = null;
        }
        if (!stream.isOpen()) {
            Join.Builder join = Join.newBuilder()
                    .setGroup(TransferWorkload.NAME)
                    .addTopics(TransferWorkload.NAME)
                    .setPreviousMemberId(member.getMemberId())
                    .setSessionTimeoutMs(TransferWorkload.SESSION.toMillis());
            stream.join(channels.any(random), join, () -> {});
        }
        stream.ping();
        List<Delivery> deliveries = new ArrayList<>();
        for (ConsumeResponse response; news == null && (response = stream.poll()) != null; ) {
            if (response.hasDelivery() && !response.getDelivery().hasSkip()) {
                deliveries.add(response.getDelivery());
            } else if (response.hasAssignment() && deliveries.isEmpty()) {
                member = response.getAssignment();
            } else if (response.hasAssignment()) {
                news = response.getAssignment();
            }
        }
        return deliveries;
    }

    private static long nowMs() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
    }
}
