package io.millrace.broker.routing;

import io.millrace.api.Durations;
import io.millrace.api.MillraceException;
import io.millrace.base.Loop;
import io.millrace.broker.replication.Pipe;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.ForwardRequest;
import io.millrace.internal.v1.ForwardResponse;
import io.millrace.internal.v1.Greeting;
import io.millrace.v1.ErrorReason;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One forwarding stream, and the requests that wait on it. Any thread may call it. It calls back holding no lock, and
 * never from within {@link #send}.
 */
public final class PeerLink implements Pipe<ForwardResponse> {
    private static final long TICK_MS = 1_000;
    // Counted in ticks, so that a pause of this process is not taken for the peer's.
    private static final int MAX_SILENT_TICKS = 5;

    private final Loop loop;
    private final BrokerRecord peer;
    private final @Nullable Runnable reachedAgain;
    private final Map<Long, Call> calls = new LinkedHashMap<>();
    private @Nullable Pipe<ForwardRequest> pipe;
    private long lastId;
    private volatile boolean greeted;
    private boolean ticking;
    private int silentTicks;
    private volatile boolean ended;

    /** A request. If the stream ends first, it is answered with a refusal, or an unknown outcome if it was sent. */
    public final class Call {
        private final ForwardRequest request;
        private final Consumer<ForwardResponse> answer;

        private Call(ForwardRequest request, Consumer<ForwardResponse> answer) {
            this.request = request;
            this.answer = answer;
        }

        /** Stops waiting, and returns whether the peer is certain never to see the request. */
        public boolean cancel() {
            synchronized (PeerLink.this) {
                if (calls.remove(request.getId()) != null && greeted && request.hasWatchOffset()) {
                    transmit(ForwardRequest.newBuilder()
                            .setId(request.getId())
                            .setCancel(true)
                            .build());
                }
                return !greeted;
            }
        }
    }

    /** {@code reachedAgain} is null unless the link before this one failed to reach the peer. */
    PeerLink(Loop loop, BrokerRecord peer, @Nullable Runnable reachedAgain) {
        this.reachedAgain = reachedAgain;
        this.loop = loop;
        this.peer = peer;
    }

    synchronized void open(PeerCalls network, Greeting greeting) {
        if (!ended) {
            pipe = network.connect(peer, this);
            transmit(ForwardRequest.newBuilder().setGreeting(greeting).build());
        }
    }

    /** Whether it was meant for this life of the peer, which never answered. */
    synchronized boolean failedToReach(BrokerRecord current) {
        return !greeted && peer.getIncarnation().equals(current.getIncarnation());
    }

    /** It takes no lock, since one is held while a batch is being sent. */
    boolean isRedialling() {
        return reachedAgain != null && !greeted;
    }

    boolean leadsTo(BrokerRecord current) {
        return !ended && peer.getIncarnation().equals(current.getIncarnation());
    }

    /** Requests wait for the answer to the greeting, so that a peer that cannot be reached leaves none in doubt. */
    synchronized Call send(ForwardRequest.Builder request, Consumer<ForwardResponse> answer) {
        Call call = new Call(request.setId(++lastId).build(), answer);
        calls.put(lastId, call);
        if (ended) {
            close("the connection has ended");
        } else if (greeted) {
            transmit(call.request);
        }
        if (!ticking) {
            ticking = true;
            silentTicks = 0;
            loop.schedule(TICK_MS, this::tick);
        }
        return call;
    }

    @Override
    public void send(ForwardResponse response) {
        Call call;
        synchronized (this) {
            silentTicks = 0;
            if (!greeted && !ended) {
                greeted = true;
                calls.values().forEach(held -> transmit(held.request));
                if (reachedAgain != null) {
                    loop.execute(reachedAgain);
                }
            }
            call = calls.remove(response.getId());
        }
        if (call != null) {
            call.answer.accept(response);
        }
    }

    @Override
    public void close(String why) {
        ended = true;
        loop.execute(() -> failAll(why));
    }

    private void failAll(String why) {
        var error = new MillraceException(
                        ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE,
                        "broker " + peer.getAddress().getId() + " did not answer (" + why + "); retry in a moment")
                .toError();
        ForwardResponse.Builder response = ForwardResponse.newBuilder();
        List<Call> failed;
        synchronized (this) {
            if (pipe != null) {
                pipe.close(why);
                pipe = null;
            }
            failed = List.copyOf(calls.values());
            calls.clear();
            if (greeted) {
                response.setUnknownOutcome(error);
            } else {
                response.setRefusal(error);
            }
        }
        failed.forEach(call -> call.answer.accept(response.build()));
    }

    private synchronized void tick() {
        // A silence is followed up even if nobody waits any more, as the stream may hold much that was never taken.
        ticking = !ended && (!calls.isEmpty() || silentTicks > 0 || !greeted);
        if (!ticking) {
            return;
        }
        if (++silentTicks > MAX_SILENT_TICKS) {
            close("it has been silent for " + Durations.format(MAX_SILENT_TICKS * TICK_MS));
        } else if (greeted) {
            transmit(ForwardRequest.getDefaultInstance());
        }
        loop.schedule(TICK_MS, this::tick);
    }

    private void transmit(ForwardRequest request) {
        if (pipe != null) {
            pipe.send(request);
        }
    }
}
