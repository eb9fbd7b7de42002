package io.millrace.faults.queue;

import io.grpc.StatusException;
import io.millrace.client.LeasedRecord.Outcome;
import io.millrace.faults.Channels;
import io.millrace.faults.PlainMember;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.Delivery;
import io.millrace.v1.Join;
import io.millrace.v1.OffsetRange;
import io.millrace.v1.Settle;
import io.millrace.v1.SettleAction;
import io.millrace.v1.Settled;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.random.RandomGenerator;

/** A plain stub in the queue. It resumes no leases, but still settles its last stream's records on the next. */
final class StubWorker extends PlainMember {
    private static final long EXTEND_EVERY_MS = 600;

    private final QueueHistory history;
    private final RandomGenerator random;
    private final List<Held> held = new ArrayList<>();
    private final Map<Long, Sent> unanswered = new HashMap<>();

    private long lastId;
    private long extendAt;

    private record Held(long leaseId, Try delivery, Plan plan) {}

    private record Sent(Try delivery, long at) {}

    StubWorker(String name, QueueHistory history, Channels channels, RandomGenerator random) {
        super(
                name,
                Join.newBuilder().setGroup(QueueWorkload.NAME).setMaxUnackedRecords(QueueWorkload.WINDOW),
                history,
                channels,
                random);
        this.history = history;
        this.random = random;
    }

    @Override
    protected void beforeEnd() {
        beforeLeaving();
        unanswered.clear();
    }

    @Override
    protected void beforeLeaving() {
        held.forEach(each -> each.delivery().givenUp(Try.now()));
    }

    @Override
    protected void take(ConsumeResponse response) {
        Delivery got = response.getDelivery();
        for (var record : got.getRecordsList()) {
            Try delivery = history.received(name(), got.getPartition(), record.getOffset(), got.getDeliveryCount());
            held.add(new Held(got.getLeaseId(), delivery, Plan.choose(delivery, random)));
        }
        if (response.hasSettled()) {
            Settled answer = response.getSettled();
            Sent sent = unanswered.remove(answer.getId());
            if (sent == null) {
                history.surprise(name() + " got an answer to nothing: " + answer);
            } else if (answer.getAction() != SettleAction.SETTLE_ACTION_EXTEND) {
                sent.delivery().answered(answer.getRefusedCount() == 0 ? Outcome.CONFIRMED : Outcome.LOST);
            } else if (answer.getRefusedCount() == 0) {
                sent.delivery().promised(sent.at() + answer.getLeaseMs());
            }
        }
    }

    @Override
    protected void work() throws InterruptedException, StatusException, TimeoutException {
        boolean extending = Try.now() >= extendAt;
        if (extending) {
            extendAt = Try.now() + EXTEND_EVERY_MS;
        }
        for (Held each : List.copyOf(held)) {
            if (Try.now() >= each.plan().dueAt()) {
                held.remove(each);
                each.delivery().settling(each.plan().action(), Try.now());
                settle(each, each.plan().action());
            } else if (extending && each.plan().keepsLease()) {
                settle(each, SettleAction.SETTLE_ACTION_EXTEND);
            }
        }
    }

    private void settle(Held one, SettleAction action) throws InterruptedException, StatusException, TimeoutException {
        long offset = one.delivery().place.offset();
        unanswered.put(++lastId, new Sent(one.delivery(), Try.now()));
        send(ConsumeRequest.newBuilder()
                .setSettle(Settle.newBuilder()
                        .setId(lastId)
                        .setLeaseId(one.leaseId())
                        .addRanges(
                                OffsetRange.newBuilder().setFirstOffset(offset).setNextOffset(offset + 1))
                        .setAction(action)
                        .setDelayMs(action == SettleAction.SETTLE_ACTION_RETRY ? Plan.RETRY_DELAY.toMillis() : 0)));
    }
}
