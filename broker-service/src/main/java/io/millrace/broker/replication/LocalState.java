package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.base.Invariant;
import io.millrace.controller.image.ClusterImage;
import io.millrace.v1.ErrorReason;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The metadata that this broker has carried out, with the replicas that it opened for it. Immutable.
 *
 * @param topics the live topics, by id
 */
public record LocalState(ClusterImage image, Map<String, LocalTopic> topics) {
    static final LocalState NOT_SERVING = new LocalState(ClusterImage.EMPTY, Map.of());

    /** False while the broker starts or stops, when it must not say that a topic does not exist. */
    public boolean isServing() {
        return !image.clusterId().isEmpty();
    }

    public LocalState requireServing() {
        if (!isServing()) {
            throw notServing();
        }
        return this;
    }

    /** As {@link ClusterImage#requireLive}. */
    public LocalTopic topic(String name, String expectedId) {
        return Invariant.present(
                topics.get(
                        requireServing().image().requireLive(name, expectedId).id()),
                "topic");
    }

    public Stream<Replica> replicas() {
        return topics.values().stream().flatMap(LocalTopic::replicas);
    }

    public static MillraceException notServing() {
        return new MillraceException(
                ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE, "the broker is starting or stopping; retry in a moment");
    }
}
