package io.millrace.broker.transaction;

import io.millrace.internal.v1.EnlistedPartition;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.Vote;
import java.util.concurrent.CompletableFuture;

/** What coordinators of names ask of the rest of the cluster. Futures complete on any thread, and within seconds. */
public interface Participation {
    /** Gives true once the partition has committed the marker, or false if its topic has been deleted. */
    CompletableFuture<Boolean> mark(EnlistedPartition partition, Marker marker);

    /** Completes once the group has committed or dropped the transaction's offsets. */
    CompletableFuture<?> mark(String group, Marker marker);

    /** Tells whether the partition has committed all that was reserved there. */
    CompletableFuture<Boolean> vote(EnlistedPartition partition, Vote vote);

    /** Gives a producer id that nobody has had. */
    CompletableFuture<Long> freshId();
}
