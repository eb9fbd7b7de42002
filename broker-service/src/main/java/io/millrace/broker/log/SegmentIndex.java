package io.millrace.broker.log;

import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import io.millrace.batch.RecordBatch;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A segment's sparse offset and time index. It is searched in its file, so the page cache bounds its memory. It is
 * never a source of truth: an entry that fails its checksum is computed again from the segment.
 *
 * <p>One thread adds entries; any thread may search.
 */
final class SegmentIndex {
    /** A batch gets an entry if it starts at least this far from the last one that did. */
    static final int INTERVAL_BYTES = 8 << 10;

    private static final Logger LOG = System.getLogger(SegmentIndex.class.getName());
    private static final int MAGIC = 0x4D494458; // "MIDX"
    private static final int HEADER_BYTES = 8;
    private static final int SPILL_ENTRIES = 64;

    private final long baseOffset;
    private final OpenFiles.Handle file;
    private final OpenFiles.Handle segmentFile;
    private final Object rebuilding = new Object();
    private volatile Entries entries;
    private int lastPosition;

    /** The first {@code stored} entries are in the file, and the newest only here. */
    private record Entries(int stored, List<IndexEntry> newest) {}

    private record Found(IndexEntry entry, int nextSlot, boolean metDamage) {}

    SegmentIndex(long baseOffset, OpenFiles.Handle file, OpenFiles.Handle segmentFile, int stored, int lastPosition) {
        this.baseOffset = baseOffset;
        this.file = file;
        this.segmentFile = segmentFile;
        this.entries = new Entries(stored, List.of());
        this.lastPosition = lastPosition;
    }

    static long fileBytes(int entries) {
        return entries == 0 ? 0 : positionOf(entries);
    }

    OpenFiles.Handle file() {
        return file;
    }

    int count() {
        Entries now = entries;
        return now.stored() + now.newest().size();
    }

    int lastPosition() {
        return lastPosition;
    }

    boolean wantsEntryAt(int position) {
        return position - lastPosition >= INTERVAL_BYTES;
    }

    void add(IndexEntry entry) {
        Entries now = entries;
        List<IndexEntry> newest = new ArrayList<>(now.newest());
        newest.add(entry);
        entries = new Entries(now.stored(), newest);
        lastPosition = entry.position();
        if (newest.size() >= SPILL_ENTRIES) {
            spill();
        }
    }

    /** Moves the newest entries to the file. If that fails they count as garbled, and are rebuilt when needed. */
    void spill() {
        Entries now = entries;
        if (now.newest().isEmpty()) {
            return;
        }
        try (OpenFiles.Lease lease = file.lease(Disk.Mode.CREATE)) {
            write(lease.file(), now.stored(), now.newest());
        } catch (IOException e) {
            LOG.log(Logger.Level.WARNING, "Cannot write " + file.path() + " now: " + e.getMessage());
        }
        entries = new Entries(count(), List.of());
    }

    /** Returns the last entry that {@code isBefore} accepts, which must accept a prefix of the entries. */
    IndexEntry floor(Predicate<IndexEntry> isBefore) throws IOException {
        return find(entries, isBefore).entry();
    }

    /** Returns the first entry for a later offset, if there is one. */
    @Nullable
    IndexEntry after(long offset) throws IOException {
        Entries now = entries;
        int slot = find(now, entry -> entry.offset() <= offset).nextSlot();
        if (slot >= now.stored()) {
            return slot - now.stored() < now.newest().size() ? now.newest().get(slot - now.stored()) : null;
        }
        try (OpenFiles.Lease lease = file.lease(Disk.Mode.WRITE)) {
            return read(lease.file(), slot);
        } catch (NoSuchFileException _) {
            return null;
        }
    }

    private Found find(Entries now, Predicate<IndexEntry> isBefore) throws IOException {
        for (int i = now.newest().size() - 1; i >= 0; i--) {
            if (isBefore.test(now.newest().get(i))) {
                return new Found(now.newest().get(i), now.stored() + i + 1, false);
            }
        }
        Found found = search(now.stored(), isBefore);
        if (found.metDamage() && !file.isRetired()) {
            rebuild();
            return search(now.stored(), isBefore);
        }
        return found;
    }

    /** A garbled entry counts as too late, so the result is right even then, if further back than need be. */
    private Found search(int stored, Predicate<IndexEntry> isBefore) throws IOException {
        IndexEntry best = IndexEntry.origin(baseOffset);
        if (stored == 0) {
            return new Found(best, 0, false);
        }
        try (OpenFiles.Lease lease = file.lease(Disk.Mode.WRITE)) {
            boolean metDamage = false;
            int low = 0;
            for (int high = stored; low < high; ) {
                int middle = (low + high) >>> 1;
                IndexEntry entry = read(lease.file(), middle);
                metDamage |= entry == null;
                if (entry != null && isBefore.test(entry)) {
                    best = entry;
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            return new Found(best, low, metDamage);
        } catch (NoSuchFileException _) {
            return new Found(best, 0, true);
        }
    }

    /** Computes each missing or garbled entry again. Sound ones stay, as only they can lead past a damaged batch. */
    void rebuild() {
        synchronized (rebuilding) {
            int stored = entries.stored();
            try (OpenFiles.Lease segment = segmentFile.lease(Disk.Mode.WRITE);
                    OpenFiles.Lease index = file.lease(Disk.Mode.CREATE)) {
                ByteBuffer old = ByteBuffer.allocate(stored * IndexEntry.BYTES);
                index.file().read(old, HEADER_BYTES);
                List<IndexEntry> rebuilt = new ArrayList<>(stored);
                IndexEntry previous = IndexEntry.origin(baseOffset);
                int garbled = 0;
                for (int slot = 0; slot < stored; slot++) {
                    IndexEntry entry = IndexEntry.read(old.position(slot * IndexEntry.BYTES), baseOffset, slot);
                    garbled += entry == null ? 1 : 0;
                    previous = entry == null ? compute(segment.file(), previous) : entry;
                    rebuilt.add(previous);
                }
                if (garbled > 0) {
                    write(index.file(), 0, rebuilt);
                    LOG.log(Logger.Level.WARNING, "Rebuilt " + garbled + " entries of " + file.path());
                }
            } catch (IOException e) {
                LOG.log(Logger.Level.WARNING, "Cannot rebuild " + file.path() + " now: " + e.getMessage());
            }
        }
    }

    /** Returns the entry after {@code previous}, or {@code previous} again if a damaged batch is in the way. */
    private static IndexEntry compute(DiskFile segment, IndexEntry previous) throws IOException {
        BatchScanner scanner =
                new BatchScanner(segment, previous.position(), previous.offset(), segment.size(), 2 * INTERVAL_BYTES);
        long maxTimestamp = previous.maxTimestampBefore();
        while (scanner.position() - previous.position() < INTERVAL_BYTES) {
            RecordBatch batch = scanner.batch();
            if (batch == null) {
                return previous;
            }
            maxTimestamp = Math.max(maxTimestamp, batch.maxTimestamp());
            scanner.advance(batch);
        }
        return new IndexEntry(scanner.offset(), scanner.position(), maxTimestamp);
    }

    private @Nullable IndexEntry read(DiskFile index, int slot) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(IndexEntry.BYTES);
        index.read(bytes, positionOf(slot));
        return IndexEntry.read(bytes.flip(), baseOffset, slot);
    }

    private void write(DiskFile index, int firstSlot, List<IndexEntry> added) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(HEADER_BYTES + added.size() * IndexEntry.BYTES);
        if (firstSlot == 0) {
            bytes.putInt(MAGIC).putInt(IndexEntry.VERSION);
        }
        for (int i = 0; i < added.size(); i++) {
            added.get(i).write(bytes, baseOffset, firstSlot + i);
        }
        index.write(bytes.flip(), fileBytes(firstSlot));
    }

    private static long positionOf(int slot) {
        return HEADER_BYTES + (long) slot * IndexEntry.BYTES;
    }
}
