package io.millrace.broker.routing.write;

import io.millrace.api.MillraceException;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.broker.routing.PeerLink;
import io.millrace.broker.routing.PeerLinks;
import io.millrace.broker.routing.Route;
import io.millrace.broker.routing.RoutingEnvironment;
import io.millrace.broker.routing.Wire;
import io.millrace.controller.image.PartitionId;
import io.millrace.internal.v1.ForwardRequest;
import io.millrace.internal.v1.ForwardedAppend;
import io.millrace.v1.Acks;
import io.millrace.v1.TimestampType;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * Carries one partition's writes to whoever leads it. Any thread may call it: a lock in place of a loop spares each
 * write two changes of thread.
 */
final class WriteQueue {
    // Waiting writes count against the whole broker's memory, so a partition that is down may not keep many for long.
    private static final long OFFLINE_PATIENCE_MS = 5_000;
    private static final long OFFLINE_BYTES = 4 << 20;

    private final PartitionId id;
    private final Shared shared;
    private final WriteSequencer sequencer;
    // For each attempt under way, what calls it off and tells whether it was still unsent.
    private final Map<Attempt, BooleanSupplier> attempts = new LinkedHashMap<>();
    private Route route;
    private long ledAtMs;
    // No write that is waiting has an earlier one.
    private volatile long firstDeadlineMs = Long.MAX_VALUE;
    private boolean timerSet;
    private boolean usedLately = true;
    private boolean retired;

    /** What all queues use. */
    record Shared(RoutingEnvironment environment, Replicas replicas, PeerLinks links, ProducerStamps stamps) {}

    WriteQueue(Route route, Shared shared) {
        this.route = route;
        this.shared = shared;
        id = route.id();
        ledAtMs = nowMs();
        sequencer = new WriteSequencer(shared.stamps());
    }

    /** Returns false, and takes nothing, if the queue has been retired. */
    boolean add(List<PendingWrite> writes) {
        synchronized (this) {
            if (retired) {
                return false;
            }
            usedLately = true;
            long deadlineMs = sequencer.isEmpty() ? Long.MAX_VALUE : firstDeadlineMs;
            for (PendingWrite write : writes) {
                deadlineMs = Math.min(deadlineMs, write.deadlineMs());
                sequencer.add(write);
            }
            firstDeadlineMs = deadlineMs;
        }
        wake();
        return true;
    }

    synchronized boolean isEmpty() {
        return sequencer.isEmpty();
    }

    /** Sends what can be sent by the latest metadata, and answers what is settled. */
    void wake() {
        List<Runnable> answers;
        synchronized (this) {
            if (!sequencer.isEmpty()) {
                send();
            }
            answers = sequencer.takeAnswers();
        }
        answers.forEach(Runnable::run);
    }

    /** Unless {@code thorough}, it does nothing before a deadline: thousands of queues may be waiting. */
    void expire(long nowMs, boolean thorough) {
        if (!thorough && nowMs < firstDeadlineMs) {
            return;
        }
        synchronized (this) {
            if (sequencer.isEmpty()) {
                firstDeadlineMs = Long.MAX_VALUE;
            }
            sequencer.expire(nowMs, () -> route.errors().unanswered());
            if (route.leader() != Route.NOBODY && !route.broker(route.leader()).getFenced()) {
                ledAtMs = nowMs;
            } else if (nowMs - ledAtMs >= OFFLINE_PATIENCE_MS) {
                sequencer.shedAbove(OFFLINE_BYTES, () -> route.errors().leaderless());
            }
        }
        wake();
    }

    /** Retires the queue if it has had nothing to do since the last call. */
    synchronized boolean retireIfIdle() {
        retired |= !usedLately && sequencer.isEmpty();
        usedLately = false;
        if (retired) {
            abandonAttempts();
            sequencer.retire();
        }
        return retired;
    }

    private void send() {
        if (!followMetadata()) {
            return;
        }
        long nowMs = nowMs();
        int maxBatchBytes = route.topic().image().spec().getMaxBatchBytes();
        for (WriteSequencer.Entry entry; (entry = sequencer.next(nowMs, maxBatchBytes)) != null; ) {
            new Attempt(entry).start();
        }
        long pauseMs = sequencer.pauseMs(nowMs);
        if (pauseMs > 0 && !timerSet) {
            timerSet = true;
            shared.environment().loop().schedule(pauseMs, () -> {
                synchronized (this) {
                    timerSet = false;
                }
                wake();
            });
        }
    }

    /** Returns whether there is a leader to send to. */
    private boolean followMetadata() {
        int epoch = route.epoch();
        try {
            route = Route.of(shared.replicas().state(), id, route.self());
        } catch (MillraceException gone) {
            abandonAttempts();
            sequencer.abort(gone);
            return false;
        }
        if (route.epoch() != epoch) {
            abandonAttempts();
            sequencer.hurry();
        }
        if (route.leader() == Route.NOBODY) {
            sequencer.blockedBy(route.errors().leaderless());
            return false;
        }
        // One partition's attempts find out when a leader is back, and the thousands of others need not try.
        return route.leader() == route.self() || !shared.links().isRedialling(route.broker(route.leader()));
    }

    private void abandonAttempts() {
        attempts.forEach((attempt, cancel) -> {
            MillraceException why = route.errors().unanswered();
            WriteOutcome outcome =
                    cancel.getAsBoolean() ? new WriteOutcome.NotWritten(why) : new WriteOutcome.Unknown(why);
            sequencer.answered(attempt.entry, outcome, _ -> true, nowMs());
        });
        attempts.clear();
    }

    private long nowMs() {
        return shared.environment().clock().steadyMs();
    }

    private final class Attempt {
        private final WriteSequencer.Entry entry;

        Attempt(WriteSequencer.Entry entry) {
            this.entry = entry;
        }

        void start() {
            Parcel parcel = entry.parcel;
            Acks acks = parcel.waitsForAll() ? Acks.ACKS_ALL : Acks.ACKS_LEADER;
            if (route.leader() != route.self()) {
                int records = parcel.batch().recordCount();
                ForwardRequest.Builder request = route.request()
                        .setAppend(ForwardedAppend.newBuilder()
                                .setBatch(Wire.bytes(parcel.batch().buffer()))
                                .setAcks(acks)
                                .setEnlisting(parcel.enlisting()));
                PeerLink.Call call = shared.links()
                        .send(
                                route.image().clusterId(),
                                route.broker(route.leader()),
                                request,
                                response -> answered(Wire.outcome(response, records)));
                attempts.put(this, call::cancel);
                return;
            }
            Replica replica;
            try {
                replica = route.replica();
            } catch (MillraceException why) {
                sequencer.answered(entry, new WriteOutcome.NotWritten(why), route::isPassing, nowMs());
                return;
            }
            boolean stampsTime =
                    route.topic().image().spec().getTimestampType() == TimestampType.TIMESTAMP_TYPE_LOG_APPEND_TIME;
            attempts.put(this, () -> false);
            replica.append(List.of(parcel.lend(stampsTime)), acks, parcel.enlisting(), this::answered);
        }

        private void answered(WriteOutcome outcome) {
            synchronized (WriteQueue.this) {
                if (attempts.remove(this) != null) {
                    sequencer.answered(entry, outcome, route::isPassing, nowMs());
                }
            }
            wake();
        }
    }
}
