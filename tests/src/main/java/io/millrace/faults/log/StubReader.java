package io.millrace.faults.log;

import io.grpc.StatusRuntimeException;
import io.millrace.api.GrpcErrors;
import io.millrace.faults.Actor;
import io.millrace.faults.Channels;
import io.millrace.tests.Cluster;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.FetchRequest;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.Record;
import java.time.Duration;
import java.util.random.RandomGenerator;

/** Follows one partition with a generated stub. Each fetch goes to any broker, and half of them name any rack. */
final class StubReader implements Actor {
    private static final Duration DEADLINE = Duration.ofSeconds(2);

    private final Target target;
    private final Channels channels;
    private final RandomGenerator random;
    private final FetchRequest.Builder next;

    StubReader(Target target, int partition, Channels channels, RandomGenerator random) {
        this.target = target;
        this.channels = channels;
        this.random = random;
        next = FetchRequest.newBuilder()
                .setTopic(target.topic())
                .setPartition(partition)
                .setMaxWaitMs(200);
    }

    @Override
    public String name() {
        return "stub-reader";
    }

    @Override
    public void step() {
        next.setRack(random.nextBoolean() ? "" : Cluster.rackOf(random.nextInt(channels.size())));
        try {
            FetchResponse response = BrokerServiceGrpc.newBlockingStub(channels.any(random))
                    .withDeadlineAfter(DEADLINE)
                    .fetch(next.build());
            for (Record record : response.getRecordsList()) {
                target.history()
                        .read(
                                name(),
                                next.getPartition(),
                                record.getOffset(),
                                record.getValue().toStringUtf8());
            }
            next.setOffset(response.getNextOffset()).setTopicId(response.getTopicId());
            if (response.hasLeaderEpoch()) {
                next.setLeaderEpoch(response.getLeaderEpoch());
            }
        } catch (StatusRuntimeException e) {
            target.history().failed(name(), GrpcErrors.fromThrowable(e));
        }
    }

    @Override
    public void close() {}
}
