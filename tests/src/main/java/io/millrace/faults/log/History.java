package io.millrace.faults.log;

import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** All that the clients of one topic sent and saw. It is thread-safe. */
final class History {
    /** What a crash, a pause or a cut can explain. */
    private static final Set<ErrorReason> EXPECTED = EnumSet.of(
            ErrorReason.ERROR_REASON_UNSPECIFIED,
            ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE,
            ErrorReason.ERROR_REASON_CONTROLLER_UNAVAILABLE,
            ErrorReason.ERROR_REASON_NOT_ENOUGH_REPLICAS,
            ErrorReason.ERROR_REASON_STORE_UNAVAILABLE,
            ErrorReason.ERROR_REASON_BROKER_BUSY);

    /** A record that a reader was given. Every reader starts at offset 0. */
    record Read(String reader, int partition, long offset, String id) {}

    private final List<Write> writes = new ArrayList<>();
    private final List<Read> reads = new ArrayList<>();
    private final Set<String> surprises = new LinkedHashSet<>();

    /** Returns a write whose outcome is unknown. A writer sends those for one partition in the order of these calls. */
    synchronized Write begin(Write.Writer writer, int partition) {
        writes.add(new Write(writer, partition, writes.size()));
        return writes.getLast();
    }

    synchronized void read(String reader, int partition, long offset, String value) {
        reads.add(new Read(reader, partition, offset, Write.idOf(value)));
    }

    /** Notes a failed call, which is a surprise unless faults explain it, and returns a few words for it. */
    String failed(String client, MillraceException failure) {
        String text = failure.code() + " " + failure.reason() + " " + failure.getMessage();
        if (!EXPECTED.contains(failure.reason())) {
            surprise(client + " got " + text);
        }
        return text;
    }

    synchronized void surprise(String what) {
        surprises.add(what);
    }

    synchronized int writeCount() {
        return writes.size();
    }

    synchronized int readCount() {
        return reads.size();
    }

    synchronized List<Write> writesFrom(int index) {
        return List.copyOf(writes.subList(index, writes.size()));
    }

    synchronized List<Read> readsFrom(int index) {
        return List.copyOf(reads.subList(index, reads.size()));
    }

    synchronized List<String> surprises() {
        return List.copyOf(surprises);
    }
}
