package io.millrace.broker.sim;

import io.millrace.api.MillraceException;
import io.millrace.api.TransactionAction;
import io.millrace.v1.AddOffsetsRequest;
import io.millrace.v1.Delivery;
import io.millrace.v1.InitTransactionsRequest;
import io.millrace.v1.Join;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.Transaction;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * One instance of a worker that turns transfers into entries, exactly once, with a plain stub's calls. It can be killed,
 * or frozen and woken after another has taken its name or its partitions.
 */
final class Teller {
    private final SimulatedCluster cluster;
    private final World world;
    private final Caller caller;
    private final Bank bank;
    private final String id;
    private final BooleanSupplier calm;
    private final InitTransactionsRequest init;
    private final Join.Builder join;
    private final Deque<Delivery> backlog = new ArrayDeque<>();
    private SimulatedConsume stream;
    private Transaction transaction;
    private int attempts;
    private boolean busy = true;
    private boolean dead;
    private long frozenUntilMs;
    String lastProblem = "none";

    Teller(SimulatedCluster cluster, Bank bank, String name, String id, BooleanSupplier calm) {
        this.cluster = cluster;
        this.bank = bank;
        this.id = id;
        this.calm = calm;
        world = cluster.world;
        caller = new Caller(cluster);
        init = InitTransactionsRequest.newBuilder()
                .setName(name)
                .setTimeoutMs(world.spread(1_000, 30_000))
                .setInstance(world.random.nextLong() | 1)
                .build();
        join = Join.newBuilder()
                .setGroup(Bank.GROUP)
                .addTopics(Bank.INBOX)
                .setClientId(id)
                .setSessionTimeoutMs(world.spread(2_000, 10_000))
                .setProcessingTimeoutMs(world.spread(3_000, 20_000))
                .setDrainTimeoutMs(world.spread(100, 5_000))
                .setMaxUnackedRecords((int) world.spread(2, 30));
        persist(broker -> broker.core.transactions().start(init, null), this::goOn, _ -> die());
    }

    boolean isDead() {
        return dead;
    }

    void die() {
        dead = true;
        if (stream != null) {
            stream.die();
        }
    }

    void freeze(long forMs) {
        frozenUntilMs = world.nowMs() + forMs;
    }

    void work() {
        if (busy || dead || world.nowMs() < frozenUntilMs) {
            return;
        }
        if (stream == null || stream.hasEnded() || stream.isAbandoned()) {
            open();
        } else if (!backlog.isEmpty()) {
            busy = true;
            handle(backlog.removeFirst());
        }
    }

    private void open() {
        RunningBroker broker = world.anyOf(cluster.brokers).running();
        if (broker != null) {
            if (stream != null) {
                stream.die();
                join.setPreviousMemberId(stream.assignment().getMemberId());
            }
            backlog.clear();
            stream = new SimulatedConsume(world, broker, join.build()).observe(_ -> {}, response -> {
                if (response.getDelivery().getRecordsCount() > 0) {
                    backlog.add(response.getDelivery());
                    work();
                }
            });
        }
    }

    private void handle(Delivery delivery) {
        String attempt = id + "-" + attempts++;
        Transaction current = transaction;
        List<Function<RunningBroker, CompletableFuture<Object>>> calls = new ArrayList<>();
        List<String> inputs = delivery.getRecordsList().stream()
                .map(record -> record.getValue().toStringUtf8())
                .toList();
        for (ProduceRequest.Builder request : bank.begin(attempt, inputs)) {
            calls.add(broker ->
                    broker.produce(request.setTransaction(current).build()).thenApply(done -> done));
        }
        AddOffsetsRequest.Builder offsets = AddOffsetsRequest.newBuilder().setTransaction(current);
        offsets.getOffsetsBuilder()
                .setGroup(Bank.GROUP)
                .setMemberId(stream.assignment().getMemberId())
                .setMemberEpoch(delivery.getEpoch())
                .addOffsetsBuilder()
                .setTopic(delivery.getTopic())
                .setPartition(delivery.getPartition())
                .setOffset(delivery.getNextOffset());
        calls.add(
                broker -> broker.core.transactions().addOffsets(offsets.build()).thenApply(done -> done));
        caller.mayEcho(calls.getLast());
        List<MillraceException> results = new ArrayList<>();
        for (var call : calls) {
            next(() -> caller.call(call, (_, failure) -> {
                results.add(failure);
                lastProblem = failure == null ? lastProblem : failure.getMessage();
                if (results.size() == calls.size()) {
                    boolean commits =
                            results.stream().allMatch(Objects::isNull) && (calm.getAsBoolean() || !world.oneIn(6));
                    next(() -> end(attempt, commits, delivery));
                }
            }));
        }
    }

    private void end(String attempt, boolean commit, Delivery delivery) {
        Transaction current = transaction;
        Function<RunningBroker, CompletableFuture<Transaction>> call =
                broker -> broker.core.transactions().end(current, commit, false);
        bank.told(attempt, commit ? Bank.Verdict.COMMIT_SENT : Bank.Verdict.ABORTED);
        caller.mayEcho(call);
        persist(
                call,
                next -> {
                    if (commit) {
                        bank.told(attempt, Bank.Verdict.COMMITTED);
                        stream.ack(delivery.getTopic(), delivery.getPartition(), delivery.getNextOffset());
                    } else {
                        stream.abandon();
                    }
                    goOn(next);
                },
                failure -> {
                    if ("aborted".equals(failure.metadata().get("outcome"))) {
                        bank.told(attempt, Bank.Verdict.ABORTED);
                    }
                    if (TransactionAction.of(failure, TransactionAction.RETRY) == TransactionAction.ABORT) {
                        end(attempt, false, delivery);
                    } else {
                        die();
                    }
                });
    }

    private void goOn(Transaction next) {
        transaction = next;
        busy = false;
        work();
    }

    private <T> void persist(
            Function<RunningBroker, CompletableFuture<T>> call, Consumer<T> done, Consumer<MillraceException> refused) {
        caller.call(
                call,
                (result, failure) -> next(() -> {
                    if (failure == null) {
                        done.accept(result);
                        return;
                    }
                    lastProblem = failure.getMessage();
                    if (TransactionAction.of(failure, TransactionAction.RETRY) == TransactionAction.RETRY) {
                        world.after(world.spread(5, 500), () -> next(() -> persist(call, done, refused)));
                    } else {
                        refused.accept(failure);
                    }
                }));
    }

    /** Takes the next step when the process runs again, if ever. */
    private void next(Runnable step) {
        world.after(Math.max(0, frozenUntilMs - world.nowMs()) + world.delay(5), () -> {
            if (!dead) {
                step.run();
            }
        });
    }
}
