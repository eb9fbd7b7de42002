package io.millrace.client;

/**
 * Lets the topics of one producer share their polls for a new leader. Any look-up tells whether the metadata has
 * changed, so until one says that it has, the other topics need not ask. It is thread-safe.
 */
final class RoutePolls {
    /** Each topic asks this often all the same, as the one that asks for all may be getting no answers. */
    private static final long LONGEST_WAIT_NANOS = Nanos.SECOND;

    private long newestVersion;
    private long polledAt;

    synchronized void saw(long metadataVersion) {
        newestVersion = Math.max(newestVersion, metadataVersion);
    }

    /** Returns whether a topic whose own poll is due should make it, given its route's version and its last poll. */
    synchronized boolean tryPoll(long metadataVersion, long ownPolledAt, long pauseNanos, long now) {
        if (metadataVersion >= newestVersion && now - polledAt < pauseNanos && now - ownPolledAt < LONGEST_WAIT_NANOS) {
            return false;
        }
        polledAt = now;
        return true;
    }
}
