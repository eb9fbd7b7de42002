package io.millrace.broker.log;

import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import io.millrace.internal.v1.AbortSummary;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The transactions that a segment's markers abort, in the markers' order. It is searched in its file, so it takes no
 * memory. The file is never synced: an entry that is missing or fails its checksum is computed again from the segment.
 *
 * <p>One thread adds entries; any thread may search.
 */
final class AbortIndex {
    private static final Logger LOG = System.getLogger(AbortIndex.class.getName());
    private static final int VERSION = 1;
    private static final int ENTRY_BYTES = 36;
    private static final int PAGE_ENTRIES = 112;
    // A rebuild reads the whole segment, and what stopped one is likely to stop the next.
    private static final int SEARCHES_AFTER_FAILURE = 1_000;

    private final long baseOffset;
    private final OpenFiles.Handle file;
    private volatile AbortSummary summary;
    private int rebuildsToSkip;

    private record Entry(long producerId, long firstOffset, long markerOffset, long settledOffset) {
        static @Nullable Entry of(RecordBatch batch) {
            Markers.Span span = batch.isControl() ? Markers.span(batch) : null;
            return span == null
                    ? null
                    : new Entry(batch.producerId(), span.firstOffset(), batch.baseOffset(), span.settledOffset());
        }
    }

    AbortIndex(long baseOffset, OpenFiles.Handle file, AbortSummary summary) {
        this.baseOffset = baseOffset;
        this.file = file;
        this.summary = summary;
    }

    OpenFiles.Handle file() {
        return file;
    }

    AbortSummary summary() {
        return summary;
    }

    long fileBytes() {
        return (long) summary.getCount() * ENTRY_BYTES;
    }

    /** Notes a marker. If the file cannot be written, the entry counts as garbled. */
    void admit(RecordBatch marker) {
        Entry entry = Entry.of(marker);
        if (entry == null) {
            return;
        }
        int slot = summary.getCount();
        try (OpenFiles.Lease lease = file.lease(Disk.Mode.CREATE)) {
            lease.file()
                    .write(put(ByteBuffer.allocate(ENTRY_BYTES), entry, slot).flip(), fileBytes());
        } catch (IOException e) {
            LOG.log(Logger.Level.WARNING, "Cannot write " + file.path() + " now: " + e.getMessage());
        }
        summary = AbortSummary.newBuilder()
                .setCount(slot + 1)
                .setFirstOffset(Math.min(entry.firstOffset(), slot == 0 ? Long.MAX_VALUE : summary.getFirstOffset()))
                .setLastMarkerOffset(entry.markerOffset())
                .build();
    }

    /** Tells {@code fates} of the aborts that reach back into its batches, or returns false if the file fails it. */
    boolean search(Fates fates) throws IOException {
        AbortSummary known = summary;
        if (known.getCount() == 0
                || known.getFirstOffset() >= fates.endOffset()
                || known.getLastMarkerOffset() < fates.endOffset()) {
            return true;
        }
        try (OpenFiles.Lease lease = file.lease(Disk.Mode.WRITE)) {
            return search(lease.file(), known.getCount(), fates);
        } catch (NoSuchFileException _) {
            return false;
        }
    }

    private boolean search(DiskFile index, int count, Fates fates) throws IOException {
        int slot = 0;
        for (int high = baseOffset >= fates.endOffset() ? 0 : count; high - slot > PAGE_ENTRIES; ) {
            int middle = (slot + high) >>> 1;
            Entry entry = take(read(index, middle, 1), middle);
            if (entry == null) {
                return false;
            }
            if (entry.markerOffset() < fates.endOffset()) {
                slot = middle + 1;
            } else {
                high = middle;
            }
        }
        for (ByteBuffer page = ByteBuffer.allocate(0); slot < count && !fates.areKnown(); slot++) {
            if (!page.hasRemaining()) {
                page = read(index, slot, Math.min(PAGE_ENTRIES, count - slot));
            }
            Entry entry = take(page, slot);
            if (entry == null) {
                return false;
            }
            fates.abortedLater(entry.producerId(), entry.firstOffset(), entry.markerOffset());
            fates.settledBelow(entry.settledOffset());
        }
        return true;
    }

    /** Writes the entries again, as far as the segment is sound and the disk has room. */
    synchronized void rebuild(Segment segment) {
        if (rebuildsToSkip > 0) {
            rebuildsToSkip--;
            return;
        }
        rebuildsToSkip = SEARCHES_AFTER_FAILURE;
        int count = summary.getCount();
        try (OpenFiles.Lease batches = segment.file().lease(Disk.Mode.WRITE);
                OpenFiles.Lease index = file.lease(Disk.Mode.CREATE)) {
            BatchScanner scanner = new BatchScanner(
                    batches.file(), 0, baseOffset, segment.sizeBytes(), BatchScanner.BULK_WINDOW_BYTES);
            int slot = 0;
            for (RecordBatch batch; slot < count && (batch = scanner.batch()) != null; scanner.advance(batch)) {
                Entry entry = Entry.of(batch);
                if (entry != null) {
                    ByteBuffer bytes = put(ByteBuffer.allocate(ENTRY_BYTES), entry, slot);
                    index.file().write(bytes.flip(), (long) slot++ * ENTRY_BYTES);
                }
            }
            if (slot == count) {
                rebuildsToSkip = 0;
            }
            LOG.log(Logger.Level.WARNING, "Rebuilt " + slot + " entries of " + file.path());
        } catch (IOException e) {
            LOG.log(Logger.Level.WARNING, "Cannot rebuild " + file.path() + " now: " + e.getMessage());
        }
    }

    private static ByteBuffer read(DiskFile index, int slot, int entries) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(entries * ENTRY_BYTES);
        index.read(bytes, (long) slot * ENTRY_BYTES);
        return bytes.flip();
    }

    private @Nullable Entry take(ByteBuffer from, int slot) {
        if (from.remaining() < ENTRY_BYTES) {
            return null;
        }
        Entry entry = new Entry(from.getLong(), from.getLong(), from.getLong(), from.getLong());
        return from.getInt() == checksum(entry, slot) ? entry : null;
    }

    private ByteBuffer put(ByteBuffer to, Entry entry, int slot) {
        return putFields(to, entry).putInt(checksum(entry, slot));
    }

    /** Covers where the entry belongs too, as in {@link IndexEntry}. */
    private int checksum(Entry entry, int slot) {
        CRC32C crc = new CRC32C();
        crc.update(putFields(ByteBuffer.allocate(48), entry)
                .putLong(baseOffset)
                .putInt(slot)
                .putInt(VERSION)
                .flip());
        return (int) crc.getValue();
    }

    private static ByteBuffer putFields(ByteBuffer to, Entry entry) {
        return to.putLong(entry.producerId())
                .putLong(entry.firstOffset())
                .putLong(entry.markerOffset())
                .putLong(entry.settledOffset());
    }
}
