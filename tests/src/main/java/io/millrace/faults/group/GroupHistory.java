package io.millrace.faults.group;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** All that the clients of one group saw, in order. It is thread-safe. */
final class GroupHistory {
    private final List<Event> events = new ArrayList<>();
    private final Set<String> surprises = new LinkedHashSet<>();

    synchronized void add(Event event) {
        events.add(event);
    }

    synchronized int size() {
        return events.size();
    }

    synchronized List<Event> from(int index) {
        return List.copyOf(events.subList(index, events.size()));
    }

    /** Notes a failed call, unless a crash, a pause or a cut explains it. */
    void failed(String client, MillraceException failure) {
        boolean expected = failure.reason() == ErrorReason.ERROR_REASON_UNSPECIFIED
                ? failure.code() != Status.Code.INVALID_ARGUMENT && failure.code() != Status.Code.FAILED_PRECONDITION
                : failure.code() == Status.Code.UNAVAILABLE || failure.code() == Status.Code.DEADLINE_EXCEEDED;
        if (!expected) {
            surprise(client + " got " + failure.code() + " " + failure.reason() + " " + failure.getMessage());
        }
    }

    synchronized void surprise(String what) {
        surprises.add(what);
    }

    synchronized List<String> surprises() {
        return List.copyOf(surprises);
    }
}
