package io.millrace.broker.server;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.millrace.api.GrpcErrors;
import io.millrace.broker.grpc.DoorMetrics;
import io.millrace.v1.ErrorReason;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** The metrics of calls. */
final class CallMeters implements DoorMetrics {
    private final MeterRegistry registry;
    private final Timer produce;

    CallMeters(MeterRegistry registry) {
        this.registry = registry;
        produce = Timer.builder("millrace.produce.duration")
                .description("From a valid produce request's arrival to its outcome")
                .serviceLevelObjectives(
                        LongStream.of(250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 100_000, 500_000, 2_500_000)
                                .mapToObj(micros -> Duration.ofNanos(1_000 * micros))
                                .toArray(Duration[]::new))
                .register(registry);
    }

    @Override
    public void failed(ErrorReason reason) {
        Counter.builder("millrace.request.errors")
                .description("Requests that failed")
                .tag("reason", GrpcErrors.nameOf(reason))
                .register(registry)
                .increment();
    }

    @Override
    public void produced(long nanos) {
        produce.record(nanos, TimeUnit.NANOSECONDS);
    }
}
