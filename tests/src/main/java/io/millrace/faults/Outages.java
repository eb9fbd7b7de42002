package io.millrace.faults;

import io.millrace.api.MillraceException;
import java.util.List;

/** How a crash, a pause or a cut shows in a failure without a reason, which no broker has put into words. */
public final class Outages {
    /**
     * What gRPC's transport says, as UNKNOWN or INTERNAL, of a call that it was writing when the connection ended. Those
     * codes otherwise stand for an exception that escaped a server, or for a broken protocol.
     */
    private static final List<String> CUT_OFF = List.of(
            "channel closed",
            "Channel closed but for unknown reason",
            "Stream closed before write could take place",
            "unknown stream for connection");

    /** What gRPC says, with the codes that a client also gives for reasons of its own, when an end misbehaves. */
    private static final List<String> BUGS =
            List.of("exceeds maximum size", "failed with Error", "Failed to read", "Failed to stream");

    private Outages() {}

    /** Returns whether one can cause this failure, which has no reason. */
    public static boolean explain(MillraceException failure) {
        return switch (failure.code()) {
            case UNAVAILABLE, DEADLINE_EXCEEDED -> true;
            // A client ends a call, gives a batch up, or fills its buffer. A server that wakes meets too many pings.
            case CANCELLED, ABORTED, RESOURCE_EXHAUSTED ->
                BUGS.stream().noneMatch(failure.toError().getMessage()::contains);
            case UNKNOWN, INTERNAL ->
                CUT_OFF.stream().anyMatch(failure.toError().getMessage()::contains);
            default -> false;
        };
    }
}
