package io.millrace.broker.sim;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.AppendResult;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.Acks;
import java.util.List;
import java.util.Optional;

/** Writes records without a producer id through any broker, once each: all retrying is the broker's. */
final class PlainWriter implements Client {
    private static final int MAX_OUTSTANDING = 8;

    private final SimulatedCluster cluster;
    private final World world;
    private final PartitionHistory partition;
    private final String name;
    private final boolean mixesAcks;
    private RunningBroker broker;
    private int outstanding;
    private long written;
    private String lastProblem;

    PlainWriter(SimulatedCluster cluster, PartitionHistory partition, String name) {
        this.cluster = cluster;
        this.partition = partition;
        this.name = name;
        world = cluster.world;
        mixesAcks = world.oneIn(3);
    }

    @Override
    public void act() {
        // Order is promised only among the writes that one broker has at once.
        if (broker == null || !broker.process.isAlive() || (outstanding == 0 && world.oneIn(4))) {
            broker = world.anyOf(cluster.brokers).running();
            outstanding = 0;
        }
        if (broker == null || outstanding == MAX_OUTSTANDING) {
            return;
        }
        RunningBroker asked = broker;
        long number = written++;
        List<String> values = Values.unique(world, partition, name, number);
        Acks acks = mixesAcks && world.oneIn(2) ? Acks.ACKS_LEADER : Acks.ACKS_ALL;
        outstanding++;
        asked.write(
                partition,
                Values.batchOf(values).build(),
                acks,
                outcome -> world.after(0, () -> {
                    outstanding -= asked == broker ? 1 : 0;
                    answered(number, values, acks, outcome);
                }));
    }

    /** Also writes again after a failure, so that a cluster must end by taking a plain write. */
    @Override
    public Optional<String> unfinished() {
        if (broker == null || !broker.process.isAlive() || (outstanding == 0 && lastProblem != null)) {
            act();
        }
        return broker != null && outstanding == 0
                ? Optional.empty()
                : Optional.of(name + " cannot write to " + partition.describe() + "; its last problem: " + lastProblem);
    }

    private void answered(long number, List<String> values, Acks acks, WriteOutcome outcome) {
        world.trace.event(world.nowMs(), () -> partition + " " + values + " " + acks + " " + outcome);
        switch (outcome) {
            case WriteOutcome.Written(AppendResult.Stored position) -> {
                lastProblem = null;
                if (acks == Acks.ACKS_ALL) {
                    partition.acknowledged(name, number, values, position);
                }
            }
            case WriteOutcome.NotWritten(MillraceException why) -> {
                lastProblem = world.refusalIn(why).getMessage();
                partition.notWritten(values);
            }
            case WriteOutcome.Unknown(MillraceException why) ->
                lastProblem = world.refusalIn(why).getMessage();
        }
    }
}
