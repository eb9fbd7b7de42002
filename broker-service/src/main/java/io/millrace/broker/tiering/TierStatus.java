package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import org.jspecify.annotations.Nullable;

/**
 * How tiering stood for one replica a moment ago. A follower knows only of its own problem.
 *
 * @param uploadedOffset where the uploads end that continue the local log's start; -1 if that is not known
 * @param pendingBytes the size of the closed segments that are not uploaded
 * @param pendingMs how long the oldest of them has been closed
 */
public record TierStatus(
        long uploadedOffset,
        long remoteBytes,
        long pendingBytes,
        long pendingMs,
        @Nullable MillraceException problem) {
    public static final TierStatus UNKNOWN = new TierStatus(-1, 0, 0, 0, null);

    /** Returns this status, with {@code other} as its problem unless it has one. */
    public TierStatus orProblem(@Nullable MillraceException other) {
        return problem != null || other == null
                ? this
                : new TierStatus(uploadedOffset, remoteBytes, pendingBytes, pendingMs, other);
    }
}
