package io.millrace.broker.transaction;

import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.broker.replication.Replicas;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;

/** What all of a broker's coordinators of names use. It belongs to their loop, apart from the counters. */
final class SharedByNames {
    final Loop loop;
    final Clock clock;
    final Executor reader;
    final long memoryBytes;
    final Replicas replicas;
    final Participation participation;
    final LongAdder commits = new LongAdder();
    final LongAdder aborts = new LongAdder();
    final LongAdder timeouts = new LongAdder();
    // Of all the coordinators' images.
    long weight;

    SharedByNames(NameCoordinators.Environment environment, Replicas replicas, Participation participation) {
        loop = environment.loop();
        clock = environment.clock();
        reader = environment.reader();
        memoryBytes = environment.memoryBytes();
        this.replicas = replicas;
        this.participation = participation;
    }
}
