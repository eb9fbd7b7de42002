package io.millrace.broker.routing;

import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.ForwardRequest;
import io.millrace.internal.v1.ForwardResponse;
import io.millrace.internal.v1.Greeting;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;

/** A forwarding stream to each peer that is in use, opened again whenever it is needed. Any thread may call it. */
public final class PeerLinks {
    // Requests wait meanwhile. Refused at once, each partition that a dead broker led would try again and again.
    private static final long REDIAL_MS = 100;

    private final RoutingEnvironment environment;
    private final LongAdder sent;
    private final Map<Integer, PeerLink> links = new HashMap<>();
    private volatile Runnable reachedAgain = () -> {};

    /** {@code sent} counts the requests. */
    public PeerLinks(RoutingEnvironment environment, LongAdder sent) {
        this.environment = environment;
        this.sent = sent;
    }

    public PeerLink.Call send(
            String clusterId, BrokerRecord peer, ForwardRequest.Builder request, Consumer<ForwardResponse> answer) {
        sent.increment();
        return linkTo(clusterId, peer).send(request, answer);
    }

    /** Whether the peer could not be reached, and a request is already waiting for the next try. */
    public synchronized boolean isRedialling(BrokerRecord peer) {
        PeerLink link = links.get(peer.getAddress().getId());
        return link != null && link.leadsTo(peer) && link.isRedialling();
    }

    /** Says what to run, on the loop, whenever such a try succeeds. */
    public void whenReachedAgain(Runnable task) {
        reachedAgain = task;
    }

    private synchronized PeerLink linkTo(String clusterId, BrokerRecord peer) {
        int id = peer.getAddress().getId();
        PeerLink link = links.get(id);
        if (link != null && link.leadsTo(peer)) {
            return link;
        }
        if (link != null) {
            link.close("it has restarted");
        }
        boolean redials = link != null && link.failedToReach(peer);
        PeerLink next = new PeerLink(environment.loop(), peer, redials ? reachedAgain : null);
        Greeting greeting = Greeting.newBuilder()
                .setClusterId(clusterId)
                .setFromBroker(environment.brokerId())
                .setToBroker(id)
                .build();
        if (redials) {
            environment.loop().schedule(REDIAL_MS, () -> next.open(environment.peers(), greeting));
        } else {
            next.open(environment.peers(), greeting);
        }
        links.put(id, next);
        return next;
    }
}
