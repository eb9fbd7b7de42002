package io.millrace.faults.group;

import io.grpc.StatusException;
import io.grpc.stub.BlockingClientCall;
import io.millrace.api.GrpcErrors;
import io.millrace.faults.Actor;
import io.millrace.faults.Channels;
import io.millrace.v1.Ack;
import io.millrace.v1.AssignedPartition;
import io.millrace.v1.Committed;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.Delivery;
import io.millrace.v1.GroupServiceGrpc;
import io.millrace.v1.Join;
import io.millrace.v1.Ping;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** A plain stub on Consume, at any broker. Every few seconds it leaves or dies, and joins as a new member. */
final class StubMember implements Actor {
    private static final long SILENCE_MS = 4_000;

    private final String name;
    private final GroupHistory history;
    private final Channels channels;
    private final RandomGenerator random;

    private @Nullable BlockingClientCall<ConsumeRequest, ConsumeResponse> call;
    private String memberId = "";
    private long heardAtMs;
    private long endAtMs;
    private boolean leaving;

    StubMember(String name, GroupHistory history, Channels channels, RandomGenerator random) {
        this.name = name;
        this.history = history;
        this.channels = channels;
        this.random = random;
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public void step() throws InterruptedException {
        try {
            BlockingClientCall<ConsumeRequest, ConsumeResponse> open = call == null ? join() : call;
            if (!readAll(open) || nowMs() - heardAtMs > SILENCE_MS) {
                close();
            } else if (nowMs() < endAtMs) {
                send(open, ConsumeRequest.newBuilder().setPing(Ping.getDefaultInstance()));
            } else if (!leaving && random.nextBoolean()) {
                leaving = true;
                open.halfClose();
            } else if (!leaving) {
                close();
                memberId = "";
            }
        } catch (StatusException e) {
            history.failed(name, GrpcErrors.fromThrowable(e));
            close();
        } catch (TimeoutException e) {
            close();
        }
    }

    @Override
    public void close() {
        if (call != null) {
            call.cancel("the member is gone", null);
            call = null;
        }
    }

    private BlockingClientCall<ConsumeRequest, ConsumeResponse> join()
            throws InterruptedException, StatusException, TimeoutException {
        var open = GroupServiceGrpc.newBlockingV2Stub(channels.any(random)).consume();
        call = open;
        leaving = false;
        heardAtMs = nowMs();
        endAtMs = nowMs() + random.nextLong(1_000, 20_000);
        send(
                open,
                ConsumeRequest.newBuilder()
                        .setJoin(Join.newBuilder()
                                .setGroup(GroupWorkload.NAME)
                                .addTopics(GroupWorkload.NAME)
                                .setClientId(name)
                                .setPreviousMemberId(memberId)
                                .setSessionTimeoutMs(GroupWorkload.SESSION.toMillis())));
        return open;
    }

    /** Returns false once the stream has ended. */
    private boolean readAll(BlockingClientCall<ConsumeRequest, ConsumeResponse> open)
            throws InterruptedException, StatusException {
        try {
            for (ConsumeResponse response; (response = open.read(5, TimeUnit.MILLISECONDS)) != null; ) {
                heardAtMs = nowMs();
                take(open, response);
            }
            return false;
        } catch (TimeoutException nothingMore) {
            return true;
        }
    }

    private void take(BlockingClientCall<ConsumeRequest, ConsumeResponse> open, ConsumeResponse response)
            throws InterruptedException, StatusException, TimeoutException {
        if (response.hasAssignment()) {
            memberId = response.getAssignment().getMemberId();
            for (AssignedPartition each : response.getAssignment().getPartitionsList()) {
                history.add(new Event.Assigned(member(), each.getPartition(), each.getEpoch(), each.getOffset()));
            }
        } else if (response.hasCommitted()) {
            Committed commit = response.getCommitted();
            history.add(
                    new Event.Committed(member(), commit.getPartition(), commit.getEpoch(), commit.getNextOffset()));
        } else if (response.hasDelivery() && !leaving) {
            Delivery delivery = response.getDelivery();
            if (delivery.hasSkip()) {
                history.surprise(
                        name + " skipped: " + delivery.getSkip().getCause().getMessage());
            }
            delivery.getRecordsList()
                    .forEach(record -> history.add(new Event.Handled(
                            member(), delivery.getPartition(), delivery.getEpoch(), record.getOffset())));
            send(
                    open,
                    ConsumeRequest.newBuilder()
                            .setAck(Ack.newBuilder()
                                    .setTopic(delivery.getTopic())
                                    .setPartition(delivery.getPartition())
                                    .setNextOffset(delivery.getNextOffset())));
        }
    }

    private String member() {
        return name + "/" + memberId;
    }

    /** A write to a stream that has ended is dropped, and the next read tells why. */
    private static void send(BlockingClientCall<ConsumeRequest, ConsumeResponse> open, ConsumeRequest.Builder request)
            throws InterruptedException, StatusException, TimeoutException {
        var _ = open.write(request.build(), SILENCE_MS, TimeUnit.MILLISECONDS);
    }

    private static long nowMs() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
    }
}
