package io.millrace.faults;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** What the clients of a workload met that no fault explains. It is thread-safe. */
public class Surprises {
    /** One broken client can fail in new words for as long as a run lasts. */
    private static final int MOST = 1_000;

    private final Set<String> surprises = new LinkedHashSet<>();

    /** Notes a failed call, unless faults explain it, and returns a few words for it. */
    public final String failed(String client, MillraceException failure) {
        String text = failure.code() + " " + failure.reason() + " " + failure.getMessage();
        if (!explains(failure)) {
            surprise(client + " got " + text);
        }
        return text;
    }

    /** Notes one. */
    public final synchronized void surprise(String what) {
        if (surprises.size() < MOST) {
            surprises.add(what);
        }
    }

    /** Returns each once, in order. */
    public final synchronized List<String> surprises() {
        return List.copyOf(surprises);
    }

    /** Returns whether a crash, a pause or a cut can cause this failure. */
    protected boolean explains(MillraceException failure) {
        return failure.reason() == ErrorReason.ERROR_REASON_UNSPECIFIED
                ? Outages.explain(failure)
                : failure.code() == Status.Code.UNAVAILABLE || failure.code() == Status.Code.DEADLINE_EXCEEDED;
    }
}
