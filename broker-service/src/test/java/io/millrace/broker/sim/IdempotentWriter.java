package io.millrace.broker.sim;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.AppendResult;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.Acks;
import io.millrace.v1.ErrorReason;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Writes packed batches under a producer id, and sends each again until it is acknowledged. */
final class IdempotentWriter implements Client {
    private static final int MAX_OUT_OF_ORDER = 5;

    private final SimulatedCluster cluster;
    private final World world;
    private final PartitionHistory partition;
    private final String name;
    private final boolean goesToLeader;
    private final long timeoutMs;
    private final Deque<Batch> window = new ArrayDeque<>();
    private BrokerHost target;
    private long producerId;
    private int nextSequence;
    private long written;
    // Rises when the writer gives up on its attempts so far. Their acknowledgements still count.
    private int round;
    private int failures;
    private int outOfOrder;
    private boolean backingOff;
    private String lastProblem = "none";

    private static final class Batch {
        long number;
        int sequence;
        List<String> values;
        boolean acknowledged;
    }

    /** {@code goesToLeader} appends at a replica; otherwise any broker is asked to forward. */
    IdempotentWriter(SimulatedCluster cluster, PartitionHistory partition, String name, boolean goesToLeader) {
        this.cluster = cluster;
        this.partition = partition;
        this.name = name;
        this.goesToLeader = goesToLeader;
        world = cluster.world;
        timeoutMs = world.spread(300, 8_000);
        producerId = newProducerId();
        target = chooseTarget();
    }

    @Override
    public void act() {
        if (window.size() < Limits.REMEMBERED_BATCHES) {
            Batch batch = new Batch();
            batch.number = written++;
            batch.values = Values.unique(world, partition, name, batch.number);
            batch.sequence = nextSequence;
            nextSequence += batch.values.size();
            window.add(batch);
            if (!backingOff) {
                send(batch);
            }
        }
    }

    @Override
    public Optional<String> unfinished() {
        return window.isEmpty()
                ? Optional.empty()
                : Optional.of(name + " cannot write " + window.getFirst().values + " to " + partition.describe()
                        + "; its last problem: " + lastProblem);
    }

    private long newProducerId() {
        // Far above those that the controller hands out.
        return world.random.nextLong(1L << 40, 1L << 60);
    }

    /** Believes any broker that takes itself for the leader, as a client with old metadata would. */
    private BrokerHost chooseTarget() {
        List<BrokerHost> claimants = cluster.brokers.stream()
                .filter(broker -> broker.leads(partition))
                .toList();
        return world.anyOf(goesToLeader && !claimants.isEmpty() ? claimants : cluster.brokers);
    }

    private void send(Batch batch) {
        int sentIn = round;
        RunningBroker broker = target.running();
        if (broker == null) {
            retry(sentIn, target + " is down");
            return;
        }
        RecordBatch bytes = Values.batchOf(batch.values).build(producerId, (short) 0, batch.sequence);
        Consumer<WriteOutcome> answer = outcome -> world.after(world.delay(2), () -> answered(batch, sentIn, outcome));
        if (goesToLeader) {
            broker.append(partition, bytes, answer);
        } else {
            broker.write(partition, bytes, Acks.ACKS_ALL, answer);
        }
        world.after(timeoutMs, () -> {
            if (!batch.acknowledged) {
                retry(sentIn, broker.process.name + " did not answer");
            }
        });
    }

    private void answered(Batch batch, int sentIn, WriteOutcome outcome) {
        world.trace.event(world.nowMs(), () -> partition + " " + batch.values + " " + outcome);
        switch (outcome) {
            case WriteOutcome.Written(AppendResult.Stored position) -> {
                partition.acknowledged(name, batch.number, batch.values, position);
                batch.acknowledged = true;
                failures = 0;
                outOfOrder = 0;
                while (!window.isEmpty() && window.getFirst().acknowledged) {
                    window.removeFirst();
                }
            }
            case WriteOutcome.NotWritten(MillraceException why) -> {
                if (why.reason() == ErrorReason.ERROR_REASON_OUT_OF_ORDER_SEQUENCE && sentIn == round) {
                    outOfOrder++;
                }
                retry(sentIn, why.getMessage());
            }
            case WriteOutcome.Unknown(MillraceException why) -> retry(sentIn, why.getMessage());
        }
    }

    private void retry(int sentIn, String problem) {
        if (sentIn != round) {
            return;
        }
        round++;
        lastProblem = problem;
        backingOff = true;
        world.after(world.delay(Math.min(10L << Math.min(failures++, 10), 2_000)), () -> {
            backingOff = false;
            // A replica that was copied after this producer's records were removed has never heard of it.
            boolean mayBeForgotten = partition.removedBelow() > 0;
            if (outOfOrder >= MAX_OUT_OF_ORDER && mayBeForgotten) {
                startAfresh();
            }
            target = chooseTarget();
            for (Batch batch : List.copyOf(window)) {
                if (!batch.acknowledged && !backingOff) {
                    send(batch);
                }
            }
        });
    }

    private void startAfresh() {
        window.clear();
        producerId = newProducerId();
        nextSequence = 0;
        outOfOrder = 0;
        backingOff = true;
        act();
        backingOff = false;
    }
}
