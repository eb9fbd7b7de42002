package io.millrace.client;

import io.grpc.Status;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A producer's streams, one for each leader. Leaders that are reached through the same broker have a stream each all
 * the same, so that one in trouble holds up no other. Only the sender uses it.
 */
final class ProduceStreams {
    /** How long a broker that forwards gets to answer for a leader that is known to be gone. */
    private static final long LAST_WORD_NANOS = 50 * Nanos.MILLISECOND;

    private final Brokers brokers;
    private final long requestTimeoutNanos;
    private final Runnable wakeSender;
    private final Map<Integer, ProduceStream> byLeader = new HashMap<>();
    /** Streams that take no more requests, because there is a better way to their leader. */
    private final List<ProduceStream> draining = new ArrayList<>();

    ProduceStreams(Brokers brokers, long requestTimeoutNanos, Runnable wakeSender) {
        this.brokers = brokers;
        this.requestTimeoutNanos = requestTimeoutNanos;
        this.wakeSender = wakeSender;
    }

    /** Hands out the answers that have come. */
    void poll(long now) {
        for (ProduceStream stream : byLeader.values()) {
            stream.poll(now);
            if (stream.isSilentFor(Brokers.SILENCE_NANOS, now) && brokers.areSeveral()) {
                brokers.doubt(stream.connection);
            }
        }
        draining.removeIf(stream -> {
            stream.poll(now);
            if (stream.isIdle()) {
                stream.close();
            }
            return stream.isIdle();
        });
    }

    /** Returns the stream that a leader's partitions should use now. */
    ProduceStream toward(int leader) {
        Connection way = brokers.ways().toward(leader);
        ProduceStream stream = byLeader.get(leader);
        if (stream == null || !stream.connection.equals(way) || stream.isOnAbandonedSocket()) {
            if (stream != null) {
                draining.add(stream);
            }
            stream = new ProduceStream(leader, way, requestTimeoutNanos, wakeSender);
            byLeader.put(leader, stream);
        }
        return stream;
    }

    /**
     * Gives up on a stream whose answers a partition awaits before it moves to {@code leader}, if the move follows a
     * failure. A move by choice lets them come.
     */
    void abandonIfFailed(ProduceStream stream, int leader, long now) {
        boolean isDeposed = stream.leader != leader;
        boolean isGone = isDeposed && !brokers.ways().live().contains(stream.leader);
        if (isGone && brokers.ways().direct().containsValue(stream.connection) && stream.isPassingOn(now)) {
            return;
        }
        if (stream.isSilentFor(isGone ? LAST_WORD_NANOS : Brokers.SILENCE_NANOS, now)
                && (isDeposed || stream.isOnAbandonedSocket() || !brokers.isUsable(stream.connection))) {
            stream.abandon(Failures.of(Status.Code.UNAVAILABLE, "no answer from " + stream.connection), now);
        }
    }

    /** Returns whether there are signs that the stream's partitions have, or will soon have, another leader. */
    boolean isInTrouble(ProduceStream stream, long now) {
        boolean isDirect = brokers.ways().direct().containsKey(stream.leader);
        return stream.leader == TopicRoute.NO_BROKER
                || stream.outage() != null
                || stream.isSilentFor(Brokers.SILENCE_NANOS, now)
                || (isDirect ? stream.wasForwarded() : !stream.hasAnswered());
    }

    void close() {
        byLeader.values().forEach(ProduceStream::close);
        draining.forEach(ProduceStream::close);
    }
}
