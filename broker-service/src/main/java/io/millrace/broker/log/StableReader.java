package io.millrace.broker.log;

import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import io.millrace.internal.v1.Doubt;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads below the last stable offset, from any thread, and tells which of the batches are aborted. */
final class StableReader {
    private static final int SCAN_BYTES = 256 << 10;

    private final LogContents contents;
    private final LogReader reader;

    /** One way of reading batches up to a limit. */
    interface Source {
        ReadResult read(long limit) throws IOException;
    }

    StableReader(LogContents contents, LogReader reader) {
        this.contents = contents;
        this.reader = reader;
    }

    /** {@code source} reads from {@code offset}. */
    StableRead read(long offset, long limit, Source source) throws IOException {
        long end = limit;
        for (Doubt doubt : contents.doubts()) {
            if (offset < doubt.getFirstOffset()) {
                end = Math.min(end, doubt.getFirstOffset());
            } else if (offset < doubt.getDamageOffset()
                    && offset >= contents.firstOffset()
                    && doubt.getNextReadable() > contents.startOffset()) {
                return inDoubt(offset, doubt.getNextReadable());
            }
        }
        while (true) {
            // Taken first: compaction may remove the batches, and then their marker, after they have been read.
            List<Segment> segments = contents.segments();
            ReadResult result = source.read(end);
            if (!(result instanceof ReadResult.Data(ByteBuffer batches, long nextOffset))) {
                return StableRead.of(result);
            }
            Fates fates = new Fates(batches);
            ReadResult obstacle = null;
            boolean scanned = false;
            for (int at = Segment.firstEndingAfter(segments, nextOffset);
                    at < segments.size() && !fates.areKnown() && obstacle == null;
                    at++) {
                if (!searchIndex(segments.get(at), fates)) {
                    scanned = true;
                    obstacle = scan(segments.get(at), fates);
                }
            }
            if (scanned && !contents.segments().equals(segments)) {
                continue;
            }
            if (obstacle instanceof ReadResult.Damaged(Damage damage)) {
                return inDoubt(offset, damage.nextReadable());
            }
            return obstacle == null ? new StableRead(result, fates.aborted()) : StableRead.of(obstacle);
        }
    }

    private static boolean searchIndex(Segment segment, Fates fates) throws IOException {
        if (segment.aborts().search(fates)) {
            return true;
        }
        if (segment.file().isRetired()) {
            return false;
        }
        segment.aborts().rebuild(segment);
        return segment.aborts().search(fates);
    }

    /** Does without the index, and returns what prevented that. */
    private @Nullable ReadResult scan(Segment segment, Fates fates) throws IOException {
        long end = Math.min(segment.nextOffset(), contents.endOffset());
        for (long offset = Math.max(segment.baseOffset(), fates.endOffset()); offset < end && !fates.areKnown(); ) {
            ReadResult result = reader.readForCopy(offset, end, SCAN_BYTES);
            if (!(result instanceof ReadResult.Data(ByteBuffer batches, long nextOffset))) {
                return result;
            }
            for (RecordBatch batch : Batches.in(batches)) {
                Markers.Span span = batch.isControl() ? Markers.span(batch) : null;
                if (span != null) {
                    fates.abortedLater(batch.producerId(), span.firstOffset(), batch.baseOffset());
                    fates.settledBelow(span.settledOffset());
                }
            }
            offset = nextOffset;
        }
        return null;
    }

    private static StableRead inDoubt(long offset, long nextReadable) {
        return StableRead.of(new ReadResult.Damaged(
                new Damage(offset, nextReadable, "damage hides whether their transactions were committed")));
    }
}
