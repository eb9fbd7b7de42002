package io.millrace.client;

import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.api.TopicNames;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.LookupTopicRequest;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Looks topics up for a producer, one call per topic at a time, and gives the answers to its accumulator. */
final class TopicRoutes {
    private static final long IN_USE_NANOS = 300 * Nanos.SECOND;

    private final Connection connection;
    private final Accumulator accumulator;
    private final ProducerOptions options;
    private final Map<String, CompletableFuture<Boolean>> lookups = new ConcurrentHashMap<>();
    private long refreshedAt = Nanos.now();

    TopicRoutes(Connection connection, Accumulator accumulator, ProducerOptions options) {
        this.connection = connection;
        this.accumulator = accumulator;
        this.options = options;
    }

    /** Waits for a fresh route, through outages, until {@code deadline}. A lookup that it gives up on still counts. */
    void await(String topic, long deadline) {
        TopicNames.check(topic);
        Backoff backoff = new Backoff();
        MillraceException obstacle = null;
        try {
            do {
                try {
                    lookUp(topic).get(deadline - Nanos.now(), TimeUnit.NANOSECONDS);
                    return;
                } catch (ExecutionException e) {
                    obstacle = GrpcErrors.fromThrowable(e);
                    if (!Failures.isTransient(obstacle)) {
                        throw obstacle;
                    }
                    backoff.failed(Nanos.now());
                    TimeUnit.NANOSECONDS.sleep(Math.min(backoff.retryAt(), deadline) - Nanos.now());
                    accumulator.checkNotRefusing();
                }
            } while (Nanos.now() < deadline);
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        } catch (TimeoutException e) {
            throw timedOut(topic, obstacle);
        }
        throw timedOut(topic, obstacle);
    }

    /** Called by the sender alone. A refresh that fails changes nothing: the old route serves until the next. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void refreshIfDue(long now) {
        if (now >= nextRefreshAt()) {
            refreshedAt = now;
            for (String topic : accumulator.topicsInUse(now - IN_USE_NANOS)) {
                lookUp(topic);
            }
        }
    }

    long nextRefreshAt() {
        return refreshedAt + options.routeRefreshNanos;
    }

    private MillraceException timedOut(String topic, @Nullable MillraceException obstacle) {
        return Failures.timeout(
                "could not look up topic \"" + topic + "\" at " + connection + " within "
                        + Nanos.format(options.maxBlockNanos),
                obstacle);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Its outcome goes to the future that is returned.
    private CompletableFuture<Boolean> lookUp(String topic) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        CompletableFuture<Boolean> running = lookups.putIfAbsent(topic, done);
        if (running != null) {
            return running;
        }
        LookupTopicRequest request =
                LookupTopicRequest.newBuilder().setTopic(topic).build();
        connection
                .call(BrokerServiceGrpc.getLookupTopicMethod(), request, options.requestTimeoutNanos)
                .thenAccept(route -> accumulator.updateRoute(topic, route))
                .whenComplete((ignored, thrown) -> {
                    lookups.remove(topic);
                    if (thrown == null) {
                        done.complete(true);
                    } else {
                        done.completeExceptionally(thrown);
                    }
                });
        return done;
    }
}
