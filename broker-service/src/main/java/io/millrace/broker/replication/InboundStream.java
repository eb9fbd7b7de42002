package io.millrace.broker.replication;

import io.millrace.base.Loop;
import io.millrace.internal.v1.FollowerMessage;
import io.millrace.internal.v1.Greeting;
import io.millrace.internal.v1.LeaderMessage;
import io.millrace.internal.v1.ReplicateRequest;
import io.millrace.internal.v1.ReplicateResponse;
import io.millrace.internal.v1.SessionId;
import java.util.List;
import java.util.function.Supplier;

/** A peer's replication stream as the following broker sees it: hands each message to its replica's loop. */
final class InboundStream implements Pipe<ReplicateRequest> {
    private static final int UNKNOWN = -1;

    private final int self;
    private final Supplier<LocalState> state;
    private final Loop loop;
    private final Pipe<ReplicateResponse> responses;
    // Its lock also makes the calls on the responses come one at a time.
    private final Outbox<FollowerMessage> outbox = new Outbox<>(this::transmit);
    private volatile int peer = UNKNOWN;
    private volatile boolean closed;

    InboundStream(int self, Supplier<LocalState> state, Loop loop, Pipe<ReplicateResponse> responses) {
        this.self = self;
        this.state = state;
        this.loop = loop;
        this.responses = responses;
    }

    int peer() {
        return peer;
    }

    boolean isClosed() {
        return closed;
    }

    void reply(FollowerMessage.Builder message, Loop from) {
        outbox.add(message.build(), 0, from);
    }

    void refuse(SessionId session, String why, Loop from) {
        reply(FollowerMessage.newBuilder().setSession(session).setRefusal(why), from);
    }

    @Override
    public void send(ReplicateRequest request) {
        if (closed || (peer == UNKNOWN && !greet(request.getGreeting()))) {
            return;
        }
        if (request.getItemsCount() == 0) {
            synchronized (outbox) {
                transmit(List.of());
            }
        }
        LocalState now = state.get();
        for (LeaderMessage item : request.getItemsList()) {
            Replica replica = now.findReplica(
                    item.getSession().getTopicId(), item.getSession().getPartition());
            if (replica == null) {
                refuse(item.getSession(), "it has no such replica open", loop);
                continue;
            }
            replica.deliver(item, this);
        }
    }

    @Override
    public void close(String why) {
        closed = true;
        if (peer != UNKNOWN) {
            state.get().replicas().forEach(replica -> replica.streamClosed(this));
        }
    }

    private boolean greet(Greeting greeting) {
        LocalState now = state.get();
        if (now.isServing()
                && greeting.getClusterId().equals(now.image().clusterId())
                && greeting.getToBroker() == self) {
            peer = greeting.getFromBroker();
            return true;
        }
        closed = true;
        responses.close(now.isServing() ? "another broker or cluster answers there" : "it is starting or stopping");
        return false;
    }

    private void transmit(List<FollowerMessage> items) {
        responses.send(ReplicateResponse.newBuilder().addAllItems(items).build());
    }
}
