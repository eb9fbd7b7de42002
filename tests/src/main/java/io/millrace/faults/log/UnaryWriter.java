package io.millrace.faults.log;

import io.grpc.StatusRuntimeException;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.faults.Actor;
import io.millrace.faults.Channels;
import io.millrace.v1.BrokerServiceGrpc;
import java.time.Duration;
import java.util.random.RandomGenerator;

/** Writes to one partition with a generated stub, one call at a time, each to any broker and never twice. */
final class UnaryWriter implements Actor {
    private static final Write.Writer WRITER = new Write.Writer("stub-unary", false);

    /** Long enough for a broker to retry through an election. */
    private static final Duration DEADLINE = Duration.ofSeconds(5);

    private final Target target;
    private final int partition;
    private final Channels channels;
    private final RandomGenerator random;

    UnaryWriter(Target target, int partition, Channels channels, RandomGenerator random) {
        this.target = target;
        this.partition = partition;
        this.channels = channels;
        this.random = random;
    }

    @Override
    public String name() {
        return WRITER.name();
    }

    @Override
    public void step() {
        var request = PlainRequest.begin(target, WRITER, partition);
        try {
            request.acknowledged(BrokerServiceGrpc.newBlockingStub(channels.any(random))
                    .withDeadlineAfter(DEADLINE)
                    .produce(request.message()));
        } catch (StatusRuntimeException e) {
            MillraceException failure = GrpcErrors.fromThrowable(e);
            request.failed(
                    String.valueOf(partition).equals(failure.metadata().get("not_written")),
                    target.history().failed(name(), failure));
        }
    }

    @Override
    public void close() {}
}
