package io.millrace.cli.dump;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.inspect.Findings;
import io.millrace.broker.volume.VolumeIdentity;
import io.millrace.cli.print.RecordPrinter;
import io.millrace.v1.Header;
import io.millrace.v1.Topic;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Counts what an inspection finds, and passes it to a listing in as much detail as was asked for. */
final class Dump implements Findings {
    private final Listing listing;
    private final boolean showsBatches;
    private final boolean showsRecords;
    /** -1 for a segment that was named alone. */
    private int partition = -1;

    private long segments;
    private long batches;
    private long records;
    private long sizeBytes;
    private long problems;

    Dump(Listing listing, boolean showsBatches, boolean showsRecords) {
        this.listing = listing;
        this.showsBatches = showsBatches;
        this.showsRecords = showsRecords;
    }

    Listing.Totals totals() {
        return new Listing.Totals(segments, batches, records, sizeBytes, problems);
    }

    @Override
    public void volume(Path directory, VolumeIdentity identity) {
        listing.volume(directory, identity);
    }

    @Override
    public void partition(Path directory, Optional<Topic> topic, int partition, long startOffset) {
        this.partition = partition;
        listing.partition(directory, topic.orElse(null), partition, startOffset);
    }

    @Override
    public void batch(Path file, int position, RecordBatch batch) {
        try {
            if (showsBatches) {
                listing.batch(file, position, batch);
            }
            if (showsRecords && !batch.isControl()) {
                for (RecordCursor at = batch.records(); at.next(); ) {
                    listing.record(content(at));
                }
            }
        } catch (MillraceException e) {
            problem(file, e.getMessage() + ", at position " + position + " and offset " + batch.baseOffset());
        }
    }

    @Override
    public void segment(Path file, long baseOffset, long nextOffset, long sizeBytes, long batches, long records) {
        segments++;
        this.batches += batches;
        this.records += records;
        this.sizeBytes += sizeBytes;
        listing.segment(new Listing.Segment(file, baseOffset, nextOffset, sizeBytes, batches, records));
    }

    @Override
    public void problem(Path file, String description) {
        problems++;
        listing.problem(file, description);
    }

    private RecordPrinter.Content content(RecordCursor at) {
        List<Header> headers = new ArrayList<>();
        while (at.nextHeader()) {
            Header.Builder header = Header.newBuilder()
                    .setKey(new String(at.array(), at.headerKeyStart(), at.headerKeyLength(), UTF_8));
            if (at.headerValueLength() >= 0) {
                header.setValue(ByteString.copyFrom(at.array(), at.headerValueStart(), at.headerValueLength()));
            }
            headers.add(header.build());
        }
        return new RecordPrinter.Content(
                partition,
                at.offset(),
                at.timestamp(),
                copy(at.array(), at.keyStart(), at.keyLength()),
                copy(at.array(), at.valueStart(), at.valueLength()),
                headers);
    }

    private static byte @Nullable [] copy(byte[] array, int start, int length) {
        return length < 0 ? null : Arrays.copyOfRange(array, start, start + length);
    }
}
