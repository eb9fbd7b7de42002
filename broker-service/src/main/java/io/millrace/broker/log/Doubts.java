package io.millrace.broker.log;

import io.millrace.internal.v1.Checkpoint;
import io.millrace.internal.v1.Doubt;
import io.millrace.internal.v1.SegmentSummary;
import java.util.List;
import java.util.stream.Stream;

/**
 * Notes where damage may hide markers. The records before it are sound, but nothing tells whether their transactions
 * were committed, so read-committed readers get none of them until a repair has scanned the log again.
 */
final class Doubts {
    private Doubts() {}

    /** Call it when recovery skips {@code damage}. */
    static void raise(LogContents contents, Checkpoint checkpoint, Damage damage) {
        long first = damage.nextReadable() > checkpoint.getEndOffset()
                ? Math.min(contents.transactions().firstOpen(), damage.offset())
                : Long.MAX_VALUE;
        for (SegmentSummary missing : checkpoint.getSegmentsList()) {
            if (missing.hasAborts()
                    && missing.getNextOffset() > damage.offset()
                    && missing.getBaseOffset() < damage.nextReadable()) {
                first = Math.min(first, missing.getAborts().getFirstOffset());
            }
        }
        if (first <= damage.offset()) {
            Doubt doubt = Doubt.newBuilder()
                    .setFirstOffset(first)
                    .setDamageOffset(damage.offset())
                    .setNextReadable(damage.nextReadable())
                    .build();
            contents.setDoubts(Stream.concat(contents.doubts().stream(), Stream.of(doubt))
                    .distinct()
                    .toList());
        }
    }

    /** Drops the doubts about segments that have come back, and reports the others' damage so that it is repaired. */
    static void review(LogContents contents) {
        List<Segment> segments = contents.segments();
        contents.setDoubts(contents.doubts().stream()
                .filter(doubt -> doubt.getNextReadable() > contents.startOffset())
                .filter(doubt -> {
                    int at = Segment.firstEndingAfter(segments, doubt.getDamageOffset());
                    return at == segments.size()
                            || segments.get(at).baseOffset() > doubt.getDamageOffset()
                            || segments.get(at).spansDamage();
                })
                .toList());
        for (Doubt doubt : contents.doubts()) {
            contents.report(
                    new Damage(doubt.getDamageOffset(), doubt.getNextReadable(), "recovery could not read them"));
        }
    }
}
