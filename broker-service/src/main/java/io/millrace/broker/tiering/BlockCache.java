package io.millrace.broker.tiering;

import io.millrace.base.Clock;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedMap;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The indexes and blocks that readers have lately needed, for all partitions. Readers of the same block share one
 * download, which runs on a worker: no caller ever waits here. Any thread may use it.
 *
 * <p>A reader that waits gets one block. All else is read ahead, into half of the cache at most, so that many readers
 * fall back to small downloads rather than evict each other's.
 */
final class BlockCache {
    // Reading ahead leaves some of the workers to readers that are waiting.
    private static final int MAX_LOADS_AHEAD = Tier.READ_THREADS - 2;
    // By then a reader has given up waiting, or has left without what was read ahead for it.
    private static final long PATIENCE_MS = 10_000;
    private static final int INDEX = -1;

    private final ObjectStore store;
    private final Executor workers;
    private final Clock clock;
    private final TierCounters counters;
    private final long capacityBytes;
    // Least recently used first.
    private final SequencedMap<Key, Entry> entries = new LinkedHashMap<>();
    // Read ahead and not yet asked for, oldest first. These are not evicted.
    private final SequencedSet<Entry> unread = new LinkedHashSet<>();
    private long heldBytes;
    private long unreadBytes;
    private int loads;

    private record Key(Upload upload, int block) {}

    /** Gives a value for each entry of one load: an index, or a block's bytes, which are empty if it is damaged. */
    private interface Download {
        List<?> run() throws IOException;
    }

    private static final class Entry {
        final Key key;
        final long createdAtMs;
        final CompletableFuture<Object> result = new CompletableFuture<>();
        long bytes;
        boolean isLoaded;
        boolean wasReadAhead;

        Entry(Key key, long createdAtMs) {
            this.key = key;
            this.createdAtMs = createdAtMs;
        }
    }

    BlockCache(ObjectStore store, Executor workers, Clock clock, TierCounters counters, long capacityBytes) {
        this.store = store;
        this.workers = workers;
        this.clock = clock;
        this.counters = counters;
        this.capacityBytes = capacityBytes;
    }

    synchronized long heldBytes() {
        return heldBytes;
    }

    synchronized CompletableFuture<ObjectIndex> index(Upload upload) {
        Entry entry = use(new Key(upload, INDEX));
        if (entry == null) {
            entry = add(upload, INDEX);
            load(List.of(entry), () -> List.of(new ObjectIndex(upload, upload.readManifest(store))));
        }
        return entry.result.thenApply(ObjectIndex.class::cast);
    }

    /**
     * Gives a block, which nobody may change, or an empty array if it is damaged.
     *
     * @param counts whether finding it counts as a hit. A download that a reader waits for is always a miss
     */
    synchronized CompletableFuture<byte[]> block(ObjectIndex index, int block, boolean counts) {
        Entry entry = use(new Key(index.upload(), block));
        if (entry == null) {
            counters.cacheMisses().increment();
            entry = loadBlocks(index, block, block + 1).getFirst();
        } else if (counts) {
            counters.cacheHits().increment();
        }
        return entry.result.thenApply(byte[].class::cast);
    }

    /** Whether whoever asks for this block has probably come from the one before. */
    synchronized boolean isInSequence(ObjectIndex index, int block) {
        Entry entry = entries.get(new Key(index.upload(), block));
        return (entry != null && entry.wasReadAhead)
                || (block > 0 && entries.containsKey(new Key(index.upload(), block - 1)));
    }

    /** Starts one download of the blocks from {@code from} up to {@code to}, or returns false if there is no room. */
    synchronized boolean readAhead(ObjectIndex index, int from, int to) {
        int first = from;
        while (first < to && entries.containsKey(new Key(index.upload(), first))) {
            first++;
        }
        int end = first;
        while (end < to && !entries.containsKey(new Key(index.upload(), end))) {
            end++;
        }
        if (first == end) {
            return true;
        }
        while (!unread.isEmpty() && clock.steadyMs() - unread.getFirst().createdAtMs > PATIENCE_MS) {
            release(unread.getFirst());
        }
        if (loads >= MAX_LOADS_AHEAD || unreadBytes + index.bytesOf(first, end) > capacityBytes / 2) {
            return false;
        }
        for (Entry entry : loadBlocks(index, first, end)) {
            entry.wasReadAhead = true;
            unread.add(entry);
            unreadBytes += entry.bytes;
        }
        return true;
    }

    private @Nullable Entry use(Key key) {
        Entry entry = entries.get(key);
        if (entry != null) {
            entries.putLast(key, entry);
            release(entry);
        }
        return entry;
    }

    private void release(Entry entry) {
        if (unread.remove(entry)) {
            unreadBytes -= entry.bytes;
        }
    }

    private Entry add(Upload upload, int block) {
        Entry entry = new Entry(new Key(upload, block), clock.steadyMs());
        entries.putLast(entry.key, entry);
        return entry;
    }

    private List<Entry> loadBlocks(ObjectIndex index, int from, int to) {
        List<Entry> added = new ArrayList<>();
        for (int block = from; block < to; block++) {
            added.add(add(index.upload(), block));
            added.getLast().bytes = index.bytesOf(block, block + 1);
        }
        load(added, () -> {
            List<byte[]> blocks = index.download(store, from, to);
            counters.downloadedBytes().add(index.bytesOf(from, to));
            return blocks;
        });
        return added;
    }

    private void load(List<Entry> wanted, Download download) {
        loads++;
        workers.execute(() -> {
            try {
                if (clock.steadyMs() - wanted.getFirst().createdAtMs > PATIENCE_MS) {
                    throw new IOException("it is too slow for the reads that are waiting");
                }
                List<?> values = download.run();
                settle(wanted, values);
                for (int i = 0; i < wanted.size(); i++) {
                    wanted.get(i).result.complete(values.get(i));
                }
            } catch (IOException e) {
                settle(wanted, Collections.nCopies(wanted.size(), new byte[0]));
                wanted.forEach(entry -> entry.result.completeExceptionally(e));
            }
        });
    }

    /** What failed is not kept, so that a mended object is read at once. */
    private synchronized void settle(List<Entry> loaded, List<?> values) {
        loads--;
        boolean hasFailed = false;
        for (int i = 0; i < loaded.size(); i++) {
            Entry entry = loaded.get(i);
            if (values.get(i) instanceof byte[] block && block.length == 0) {
                hasFailed = true;
                entries.remove(entry.key);
                release(entry);
            } else {
                entry.bytes = values.get(i) instanceof ObjectIndex index ? index.weightBytes() : entry.bytes;
                entry.isLoaded = true;
                heldBytes += entry.bytes;
            }
        }
        counters.errors(TierCounters.Operation.READ).add(hasFailed ? 1 : 0);
        for (Iterator<Entry> oldest = entries.values().iterator(); heldBytes > capacityBytes; ) {
            Entry victim = oldest.next();
            if (victim.isLoaded && !unread.contains(victim)) {
                oldest.remove();
                heldBytes -= victim.bytes;
            }
        }
    }
}
