package io.millrace.broker.grpc;

import io.millrace.v1.ErrorReason;

/** What the door reports about its calls, from any thread. */
public interface DoorMetrics {
    void failed(ErrorReason reason);

    /** A produce request was answered this long after it had arrived. */
    void produced(long nanos);
}
