package io.millrace.broker.routing;

import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.replication.Slot;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.Acks;
import io.millrace.v1.Record;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/** Brings records to their partitions. Everything is checked first, so a refused request writes nothing. */
public final class Writes {
    private final Replicas replicas;
    private final Clock clock;
    private final RandomGenerator random;

    /** {@code random} is used from several threads. */
    public Writes(Replicas replicas, Clock clock, RandomGenerator random) {
        this.replicas = replicas;
        this.clock = clock;
        this.random = random;
    }

    /** Returns the topic to write to; {@code expectedId} may be empty. */
    public LocalTopic topic(String name, String expectedId) {
        return replicas.state().topic(name, expectedId);
    }

    /** Partitions and encodes plain records, or throws why they are refused. */
    public PlainWrites encode(LocalTopic topic, List<Record> records, OptionalInt partition) {
        return PlainWrites.encode(
                topic, records, partition, random.nextInt(topic.slots().size()), clock.wallMs());
    }

    /**
     * Hands each write to its partition, which appends in the order of these calls, and gives the outcomes in the
     * order of {@code writes}, on any thread.
     */
    public void append(LocalTopic topic, List<PartitionWrite> writes, Acks acks, Consumer<List<WriteOutcome>> answer) {
        WriteOutcome[] outcomes = new WriteOutcome[writes.size()];
        AtomicInteger missing = new AtomicInteger(outcomes.length);
        for (int i = 0; i < outcomes.length; i++) {
            int index = i;
            Consumer<WriteOutcome> collect = outcome -> {
                outcomes[index] = outcome;
                if (missing.decrementAndGet() == 0) {
                    answer.accept(List.of(outcomes));
                }
            };
            PartitionWrite write = writes.get(i);
            switch (topic.slot(write.partition())) {
                case Slot.Open(Replica replica) -> replica.append(write.batches(), acks, collect);
                case Slot.Offline offline -> collect.accept(new WriteOutcome.NotWritten(offline.why()));
                case Slot.Elsewhere() -> collect.accept(new WriteOutcome.NotWritten(io.millrace.broker.replication.LocalState.notServing()));
            }
        }
    }
}
