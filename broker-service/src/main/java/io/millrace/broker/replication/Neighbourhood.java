package io.millrace.broker.replication;

import io.millrace.base.Clock;
import io.millrace.base.Invariant;
import io.millrace.base.Loop;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.Greeting;
import io.millrace.internal.v1.Proposal;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;

/** How this broker's replicas reach the other brokers and the controller. Safe for any thread, where not said otherwise. */
final class Neighbourhood {
    private final Loop loop;
    private final Clock clock;
    private final Peers peers;
    private final Throttle moveThrottle;
    private final Map<Integer, PeerLink> links = new ConcurrentSkipListMap<>();
    private final Outbox<Proposal> proposals;
    private volatile TransactionCoordinators coordinators =
            _ -> CompletableFuture.failedFuture(LocalState.notServing());

    /** {@code toController} is called on any thread. */
    Neighbourhood(Loop loop, Clock clock, Peers peers, Consumer<List<Proposal>> toController) {
        this.loop = loop;
        this.clock = clock;
        this.peers = peers;
        moveThrottle = new Throttle(clock, peers.moveBytesPerSecond());
        proposals = new Outbox<>(toController);
    }

    int self() {
        return peers.brokerId();
    }

    String incarnation() {
        return peers.incarnation();
    }

    LogSource repairSource() {
        return peers.repairSource();
    }

    Throttle moveThrottle() {
        return moveThrottle;
    }

    TransactionCoordinators coordinators() {
        return coordinators;
    }

    void askCoordinatorsThrough(TransactionCoordinators way) {
        coordinators = way;
    }

    PeerLink link(int broker) {
        return Invariant.present(links.get(broker), "link");
    }

    void propose(Proposal proposal, Loop from) {
        proposals.add(proposal, 0, from);
    }

    /** Call it on the broker's loop, before any replica hears of {@code image}. */
    void update(ClusterImage image) {
        links.forEach((id, link) -> {
            if (!image.brokers().containsKey(id)) {
                link.suspend();
            }
        });
        image.brokers().forEach((id, broker) -> {
            PeerLink known = links.get(id);
            if (known != null) {
                known.update(broker);
            } else if (id != self()) {
                Greeting greeting = Greeting.newBuilder()
                        .setClusterId(image.clusterId())
                        .setFromBroker(self())
                        .setToBroker(id)
                        .build();
                PeerLink link = new PeerLink(loop, clock, peers.network(), greeting, broker);
                links.put(id, link);
                link.connect();
            }
        });
    }

    /** Call it on the broker's loop. */
    void close() {
        links.values().forEach(PeerLink::close);
    }
}
