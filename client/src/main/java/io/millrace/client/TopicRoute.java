package io.millrace.client;

import io.grpc.Status;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.LookupTopicRequest;
import io.millrace.v1.LookupTopicResponse;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The newest that is known of where one topic's partitions are. It is thread-safe, and makes one look-up at a time. */
final class TopicRoute {
    static final int NO_BROKER = -1;

    private static final long NEVER = Long.MAX_VALUE;
    private static final long SHORTEST_POLL_NANOS = 20 * Nanos.MILLISECOND;
    /** A broker that is further behind the controller than this has been fenced. */
    private static final long LAG_NANOS = 3 * Nanos.SECOND;

    private final Calls calls;
    private final RoutePolls polls;
    private final LookupTopicRequest request;
    private final long timeoutNanos;
    private final Consumer<LookupTopicResponse> onRoute;

    private volatile LookupTopicResponse latest = LookupTopicResponse.getDefaultInstance();
    private @Nullable CompletableFuture<Boolean> running;
    private long missingSince = NEVER;
    private long troubleSince;
    private long troubleUntil;
    private long polledAt;
    private long askedAt;
    private long answeredInNanos;
    private volatile long pollAt = NEVER;
    private int turn;

    TopicRoute(
            Calls calls,
            RoutePolls polls,
            String topic,
            String rack,
            long timeoutNanos,
            Consumer<LookupTopicResponse> onRoute) {
        this.calls = calls;
        this.polls = polls;
        this.request =
                LookupTopicRequest.newBuilder().setTopic(topic).setRack(rack).build();
        this.timeoutNanos = timeoutNanos;
        this.onRoute = onRoute;
    }

    LookupTopicResponse latest() {
        return latest;
    }

    boolean isKnown() {
        return !latest.getTopicId().isEmpty();
    }

    int leader(int partition) {
        LookupTopicResponse route = latest;
        return partition < route.getLeadersCount() ? route.getLeaders(partition) : NO_BROKER;
    }

    /** Asks the broker that admin calls go to, which knows of this client's own changes. */
    CompletableFuture<Boolean> lookUp() {
        return lookUp(0);
    }

    /** Asks the next broker in turn, since one may be cut off from the news. */
    @SuppressWarnings("FutureReturnValueIgnored") // After a failure the old route serves until the next poll.
    void poll() {
        int next;
        synchronized (this) {
            turn = (turn + 1) % (1 << 20);
            next = turn;
        }
        lookUp(next);
    }

    /** Is called again and again while a partition is in trouble. A poll falls due at once, then less and less often. */
    synchronized void hurry(long now) {
        if (calls.brokers().areSeveral()) {
            if (now >= troubleUntil) {
                troubleSince = now;
            }
            troubleUntil = now + Brokers.SILENCE_NANOS;
            // Brokers that are slow because they are busy must not be kept busy with look-ups.
            long shortest = Math.min(Math.max(SHORTEST_POLL_NANOS, 5 * answeredInNanos), Brokers.SILENCE_NANOS);
            pollAt = polledAt + Math.min(Math.max(shortest, (now - troubleSince) / 50), Nanos.SECOND);
        }
    }

    void pollIfDue(long now) {
        if (now >= pollAt) {
            synchronized (this) {
                if (running != null || !polls.tryPoll(latest.getMetadataVersion(), polledAt, pollAt - polledAt, now)) {
                    return;
                }
                polledAt = now;
                pollAt = NEVER;
            }
            poll();
        }
    }

    /**
     * Returns a broker's refusal as one to retry if it says that the topic or a partition is not there, and look-ups do
     * not bear that out. The broker's metadata then merely lags.
     */
    synchronized MillraceException excuseLag(MillraceException refusal, String topicId, long now) {
        boolean isGone = (isKnown() && !latest.getTopicId().equals(topicId)) || now - LAG_NANOS >= missingSince;
        if (isGone || !Failures.mayBeLag(refusal) || !calls.brokers().areSeveral()) {
            return refusal;
        }
        return new MillraceException(
                refusal.toError().toBuilder()
                        .setCode(Status.Code.UNAVAILABLE.value())
                        .build(),
                refusal);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Its outcome goes to the future that is returned.
    private CompletableFuture<Boolean> lookUp(int brokerTurn) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        synchronized (this) {
            if (running != null) {
                return running;
            }
            running = done;
            askedAt = Nanos.now();
        }
        calls.lookUp(request, timeoutNanos, brokerTurn)
                .thenAccept(answer -> onRoute.accept(newerOf(answer)))
                .whenComplete((ignored, thrown) -> {
                    ended(thrown);
                    if (thrown == null) {
                        done.complete(true);
                    } else {
                        done.completeExceptionally(thrown);
                    }
                });
        return done;
    }

    private synchronized LookupTopicResponse newerOf(LookupTopicResponse answer) {
        if (answer.getMetadataVersion() >= latest.getMetadataVersion()
                || !answer.getClusterId().equals(latest.getClusterId())) {
            latest = answer;
            polls.saw(answer.getMetadataVersion());
            missingSince = NEVER;
        }
        return latest;
    }

    private synchronized void ended(@Nullable Throwable thrown) {
        running = null;
        answeredInNanos = thrown == null ? Nanos.now() - askedAt : 0;
        if (thrown != null && GrpcErrors.fromThrowable(thrown).reason() == ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND) {
            missingSince = Math.min(missingSince, Nanos.now());
        }
    }
}
