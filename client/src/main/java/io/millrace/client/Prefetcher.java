package io.millrace.client;

import io.grpc.Status;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.ListOffsetsResponse;
import io.millrace.v1.LookupTopicResponse;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a reader supplied with responses, from one feed for each broker that its route names. Feeds change only
 * between responses and start from the reader's own positions, so nothing is skipped or repeated. It has no thread: the
 * reader drives it, under its lock.
 */
final class Prefetcher {
    private static final long TROUBLE_TICK_NANOS = 20 * Nanos.MILLISECOND;
    private static final long NEVER = Long.MAX_VALUE;

    private final Calls calls;
    private final Brokers brokers;
    private final ReadPositions positions;
    private final ReaderOptions options;
    private final Runnable wakeReader;
    private final TopicRoute route;
    /** In the order of their turns. */
    private final ArrayDeque<Feed> feeds = new ArrayDeque<>();

    private @Nullable LookupTopicResponse assignedBy;
    private long polledRouteAt = Nanos.now();
    // A quiet stream shows neither new partitions nor a dead socket. Listing the offsets now and then shows both.
    private @Nullable CompletableFuture<ListOffsetsResponse> probe;
    private long probedAt = Nanos.now();

    Prefetcher(Calls calls, ReadPositions positions, ReaderOptions options, Runnable wakeReader) {
        this.calls = calls;
        this.brokers = calls.brokers();
        this.positions = positions;
        this.options = options;
        this.wakeReader = wakeReader;
        this.route = new TopicRoute(
                calls,
                new RoutePolls(),
                positions.topic,
                options.rack,
                calls.timeoutNanos(),
                answer -> wakeReader.run());
    }

    CompletableFuture<Boolean> lookUp() {
        return route.lookUp();
    }

    /** Starts afresh with the partitions that the positions have now. It must have been reset. */
    void reassign() {
        feeds.clear();
        assignedBy = null;
    }

    /**
     * Returns the next response, if one has come. The last one must have been decoded to its end.
     *
     * @throws MillraceException what ended a stream, unless a retry may still help; the next call starts afresh
     */
    @Nullable
    FetchResponse poll(long now) {
        probe(now);
        watchRoute(now);
        connect(now);
        for (int turns = feeds.size(); turns > 0; turns--) {
            Feed feed = feeds.removeFirst();
            feeds.addLast(feed);
            FetchResponse response = feed.poll(now);
            if (response != null) {
                if (response.getForwarded() && brokers.ways().direct().containsKey(feed.brokerId)) {
                    route.hurry(now);
                }
                return response;
            }
        }
        return null;
    }

    void connect(long now) {
        LookupTopicResponse latest = route.latest();
        if (!latest.equals(assignedBy)) {
            assign(latest);
        }
        assignedBy = latest;
        for (Feed feed : feeds) {
            feed.connect(brokers.ways().toward(feed.brokerId), feeds.size(), now);
        }
    }

    /** Returns when to poll again even if nothing wakes the reader. */
    long nextTimerAt() {
        long at = probe == null ? probedAt + options.probeIntervalNanos : NEVER;
        for (Feed feed : feeds) {
            at = Math.min(at, feed.reconnectAt());
        }
        if (brokers.areSeveral()) {
            long now = Nanos.now();
            at = Math.min(at, isInTrouble() ? now + TROUBLE_TICK_NANOS : now + Brokers.SILENCE_NANOS / 4);
        }
        return at;
    }

    long queuedBytes() {
        return feeds.stream().mapToLong(Feed::queuedBytes).sum();
    }

    /** Drops all that was prefetched. */
    void reset() {
        feeds.forEach(Feed::reset);
    }

    private void assign(LookupTopicResponse latest) {
        Map<Integer, List<Integer>> byBroker = new TreeMap<>();
        for (int partition : positions.partitions()) {
            int broker = partition < latest.getReadersCount() ? latest.getReaders(partition) : route.leader(partition);
            byBroker.computeIfAbsent(broker, id -> new ArrayList<>()).add(partition);
        }
        for (Feed feed : List.copyOf(feeds)) {
            List<Integer> partitions = byBroker.remove(feed.brokerId);
            if (partitions == null) {
                feed.reset();
                feeds.remove(feed);
            } else {
                feed.follow(partitions);
            }
        }
        byBroker.forEach((broker, partitions) -> {
            Feed feed = new Feed(broker, route, positions, options, wakeReader);
            feed.follow(partitions);
            feeds.add(feed);
        });
    }

    /** A frozen broker looks like one with nothing to say, so while any is quiet the route is watched closely. */
    private void watchRoute(long now) {
        if (isInTrouble()) {
            route.hurry(now);
        }
        route.pollIfDue(now);
        boolean isQuiet = false;
        for (Feed feed : feeds) {
            isQuiet |= feed.isSilentSince(now - Brokers.SILENCE_NANOS);
        }
        if (now
                >= polledRouteAt
                        + (isQuiet && brokers.areSeveral() ? Brokers.SILENCE_NANOS : options.probeIntervalNanos)) {
            polledRouteAt = now;
            route.poll();
        }
    }

    private boolean isInTrouble() {
        for (Feed feed : feeds) {
            if (feed.isInTrouble()) {
                return true;
            }
        }
        return false;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The outcome is read from the probe itself.
    private void probe(long now) {
        if (probe != null && probe.isDone()) {
            CompletableFuture<ListOffsetsResponse> finished = probe;
            probe = null;
            try {
                if (positions.addNew(finished.join())) {
                    assignedBy = null;
                }
            } catch (CompletionException e) {
                probeFailed(GrpcErrors.fromThrowable(e));
            }
        }
        if (probe == null && now >= probedAt + options.probeIntervalNanos) {
            probedAt = now;
            probe = calls.ask(
                    BrokerServiceGrpc.getListOffsetsMethod(),
                    ReadPositions.offsetsRequest(positions.topic, options).build(),
                    probeTimeoutNanos());
            probe.whenComplete((offsets, thrown) -> wakeReader.run());
        }
    }

    private long probeTimeoutNanos() {
        return Math.min(calls.timeoutNanos(), Math.max(options.retryTimeoutNanos, Nanos.SECOND));
    }

    /** Any failure but silence reaches the streams too. Among several brokers, look-ups find the silent one. */
    private void probeFailed(MillraceException failure) {
        if (failure.code() == Status.Code.DEADLINE_EXCEEDED && !brokers.areSeveral()) {
            feeds.forEach(feed -> feed.failIfSilentSince(probedAt, probeTimeoutNanos()));
        }
    }
}
