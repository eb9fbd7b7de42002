package io.millrace.broker.replication;

import io.millrace.base.Invariant;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.log.SegmentCopy;
import java.lang.System.Logger;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** A replica's part in repairs: one {@link Repair} of its own at a time, and reads for those of its peers. */
final class Repairs {
    private static final Logger LOG = System.getLogger(Repairs.class.getName());
    private static final long MIN_RETRY_MS = 1_000;
    private static final long MAX_RETRY_MS = 30_000;

    private final ReplicaContext replica;
    private long dueMs = Long.MIN_VALUE;
    private long retryMs = MIN_RETRY_MS;
    private String lastProblem = "";

    Repairs(ReplicaContext replica) {
        this.replica = replica;
    }

    boolean isUnderWay() {
        return dueMs == Long.MAX_VALUE;
    }

    void startIfDue(Consumer<SegmentCopy> copied) {
        Damage damage = replica.stored.reader().firstDamage().orElse(null);
        if (damage == null || replica.nowMs() < dueMs) {
            return;
        }
        dueMs = Long.MAX_VALUE;
        Consumer<SegmentCopy> succeeded = copy -> {
            dueMs = Long.MIN_VALUE;
            retryMs = MIN_RETRY_MS;
            copied.accept(copy);
        };
        new Repair(replica, damage, succeeded, this::failed).start();
    }

    void readForPeer(long offset, int maxBytes, Consumer<ByteBuffer> answer) {
        if (replica.assignment.compaction() != null
                && replica.stored.log().compaction().isBehind(replica.leaderHorizon)) {
            // This log may hold values whose tombstones the peer has dropped. It is compacted at once.
            answer.accept(ByteBuffer.allocate(0));
            return;
        }
        LogReader reader = replica.stored.reader();
        long limit = reader.endOffset();
        AtomicReference<ByteBuffer> batches = new AtomicReference<>(ByteBuffer.allocate(0));
        Runnable done = () -> answer.accept(Invariant.present(batches.get(), "batches"));
        replica.loop.offload(
                replica.storage.catchUpWorkers(),
                () -> {
                    if (offset < limit && reader.readForCopy(offset, limit, maxBytes) instanceof ReadResult.Data data) {
                        batches.set(data.batches());
                    }
                },
                done,
                // The peer asks another replica.
                _ -> done.run());
    }

    private void failed(String problem) {
        dueMs = replica.nowMs() + retryMs;
        retryMs = Math.min(2 * retryMs, MAX_RETRY_MS);
        if (!problem.equals(lastProblem)) {
            lastProblem = problem;
            LOG.log(Logger.Level.WARNING, "Cannot repair " + replica.name + " yet: " + problem);
        }
    }
}
