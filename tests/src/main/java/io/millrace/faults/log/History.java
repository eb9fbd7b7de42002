package io.millrace.faults.log;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.faults.Events;
import io.millrace.faults.Outages;
import io.millrace.v1.ErrorReason;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** All that the clients of one topic sent and saw. It is thread-safe. */
final class History extends Events<Write> {
    /** What a crash, a pause or a cut can explain. */
    private static final Set<ErrorReason> EXPECTED = EnumSet.of(
            ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE,
            ErrorReason.ERROR_REASON_CONTROLLER_UNAVAILABLE,
            ErrorReason.ERROR_REASON_NOT_ENOUGH_REPLICAS,
            ErrorReason.ERROR_REASON_STORE_UNAVAILABLE,
            ErrorReason.ERROR_REASON_ACCESS_UNAVAILABLE,
            ErrorReason.ERROR_REASON_BROKER_BUSY);

    /** A record that a reader was given. Every reader starts at offset 0. */
    record Read(String reader, int partition, long offset, String id) {}

    /** A read that did not follow the reader's last. */
    record Jump(Read read, long expected) {}

    /** One client on one partition. */
    record Cursor(String client, int partition) {
        @Override
        public String toString() {
            return client + " on partition " + partition;
        }
    }

    private record Sight(int partition, long offset, String id) {}

    /** The first reader of each. A read that agrees with an earlier one adds nothing, so replays take no memory. */
    private final Map<Sight, String> sights = new LinkedHashMap<>();

    private final Map<Cursor, Long> positions = new HashMap<>();
    private final List<Jump> jumps = new ArrayList<>();
    private long readCount;

    /** Returns a write whose outcome is unknown. A writer sends those for one partition in the order of these calls. */
    synchronized Write begin(Write.Writer writer, int partition) {
        return add(new Write(writer, partition, size()));
    }

    synchronized void read(String reader, int partition, long offset, String value) {
        String id = Write.idOf(value);
        readCount++;
        sights.putIfAbsent(new Sight(partition, offset, id), reader);
        long expected = Objects.requireNonNullElse(positions.put(new Cursor(reader, partition), offset + 1), 0L);
        if (offset != expected) {
            jumps.add(new Jump(new Read(reader, partition, offset, id), expected));
        }
    }

    synchronized long readCount() {
        return readCount;
    }

    /** Returns the first read of each value at each offset. */
    synchronized List<Read> distinctReads() {
        List<Read> reads = new ArrayList<>();
        sights.forEach((sight, reader) -> reads.add(new Read(reader, sight.partition(), sight.offset(), sight.id())));
        return reads;
    }

    synchronized List<Jump> jumps() {
        return List.copyOf(jumps);
    }

    /** Returns the offset after a reader's latest read. */
    synchronized long position(Cursor cursor) {
        return positions.getOrDefault(cursor, 0L);
    }

    @Override
    protected boolean explains(MillraceException failure) {
        if (failure.reason() == ErrorReason.ERROR_REASON_UNSPECIFIED) {
            return Outages.explain(failure);
        }
        // A timeout keeps the reason of the last obstacle, which may be a stream that ended with its token.
        return EXPECTED.contains(failure.reason())
                || (failure.reason() == ErrorReason.ERROR_REASON_IDENTITY_EXPIRED
                        && failure.code() == Status.Code.DEADLINE_EXCEEDED);
    }
}
