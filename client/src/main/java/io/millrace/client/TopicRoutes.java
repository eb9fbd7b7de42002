package io.millrace.client;

import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.api.TopicNames;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Looks topics up for a producer, one call per topic at a time, and gives the answers to its accumulator. */
final class TopicRoutes {
    private static final long IN_USE_NANOS = 300 * Nanos.SECOND;

    private final Calls calls;
    private final Accumulator accumulator;
    private final ProducerOptions options;
    private final Map<String, TopicRoute> routes = new ConcurrentHashMap<>();
    private final RoutePolls polls = new RoutePolls();
    private long refreshedAt = Nanos.now();

    TopicRoutes(Calls calls, Accumulator accumulator, ProducerOptions options) {
        this.calls = calls;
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
                    of(topic).lookUp().get(deadline - Nanos.now(), TimeUnit.NANOSECONDS);
                    return;
                } catch (ExecutionException e) {
                    obstacle = GrpcErrors.fromThrowable(e);
                    if (!Failures.isTransient(obstacle)) {
                        // Names that never were topics must not pile up.
                        routes.computeIfPresent(topic, (name, known) -> known.isKnown() ? known : null);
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
                of(topic).lookUp();
            }
        }
    }

    long nextRefreshAt() {
        return refreshedAt + options.routeRefreshNanos;
    }

    private MillraceException timedOut(String topic, @Nullable MillraceException obstacle) {
        return Failures.timeout(
                "could not look up topic \"" + topic + "\" at " + calls.brokers() + " within "
                        + Nanos.format(options.maxBlockNanos),
                obstacle);
    }

    TopicRoute of(String topic) {
        return routes.computeIfAbsent(topic, this::newRoute);
    }

    private TopicRoute newRoute(String topic) {
        return new TopicRoute(
                calls, polls, topic, "", options.requestTimeoutNanos, route -> accumulator.updateRoute(topic, route));
    }
}
