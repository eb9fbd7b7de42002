package io.millrace.broker.sim;

import com.google.protobuf.ByteString;
import io.millrace.broker.tiering.ObjectStore;
import io.millrace.broker.tiering.Tier;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;

/** An object store in memory, with every fault that the real ones have. */
final class SimulatedStore implements ObjectStore {
    private static final int PAGE_ENTRIES = 7;
    private static final long LATEST_LANDING_MS = 20_000;

    final String name;
    final NavigableMap<String, Stored> objects = new TreeMap<>();
    final Set<String> unfinished = new TreeSet<>();
    /** Requests for which this holds, as "put KEY" and so on, are refused and change nothing. */
    Predicate<String> refuses = _ -> false;
    /** One request in so many fails, and may take effect all the same, even later. 0 for none. */
    int failsOneIn;
    /** Listings show the store as it was so long ago. */
    long listingLagMs;
    /** Listings leave these keys out. */
    Predicate<String> hides = _ -> false;

    boolean garblesReads;
    /** How long work on the store may wait for its turn. */
    long delayMs;

    long requests;

    private final World world;
    private final NavigableMap<String, Stored> deleted = new TreeMap<>();
    private final List<Consumer<String>> listeners = new ArrayList<>();

    /** An object, and when it appeared or went. */
    record Stored(ByteString bytes, long atMs) {}

    SimulatedStore(World world, String name) {
        this.world = world;
        this.name = name;
    }

    /** Tells {@code listener} of each key that a request has added or removed. */
    void onChange(Consumer<String> listener) {
        listeners.add(listener);
    }

    /** Gives a process the store, with blocks and a cache so small that every path is taken. */
    Tier tierFor(SimulatedProcess process, RandomGenerator random) {
        Executor pool = process.newPool();
        Executor workers = task -> world.after(world.delay(delayMs), () -> pool.execute(task));
        return new Tier(
                this,
                new Tier.Settings(name, 2_000L << (process.host % 3), 100 << (process.host % 3)),
                new Tier.Workers(workers, workers, workers, workers),
                process,
                random);
    }

    List<String> keysEndingIn(String suffix) {
        return objects.keySet().stream().filter(key -> key.endsWith(suffix)).toList();
    }

    @Override
    public void put(String key, Content content) throws IOException {
        admit("put " + key);
        unfinished.add(key);
        ByteString bytes = ByteString.EMPTY;
        for (ByteBuffer piece = content.next(); piece != null; piece = content.next()) {
            bytes = bytes.concat(ByteString.copyFrom(piece.duplicate()));
        }
        if (!key.endsWith(".log")) {
            unfinished.remove(key);
        }
        ByteString whole = bytes;
        change("put " + key, () -> {
            unfinished.remove(key);
            objects.put(key, new Stored(whole, world.nowMs()));
            deleted.remove(key);
            listeners.forEach(listener -> listener.accept(key));
        });
    }

    @Override
    public byte[] get(String key) throws IOException {
        return find(key).toByteArray();
    }

    @Override
    public void read(String key, long position, List<byte[]> into) throws IOException {
        ByteBuffer bytes = find(key).asReadOnlyByteBuffer();
        int at = (int) position;
        for (byte[] array : into) {
            if (at + array.length > bytes.limit()) {
                throw new EOFException(key + " ends early");
            }
            bytes.get(at, array);
            at += array.length;
            if (garblesReads && world.oneIn(3)) {
                array[world.random.nextInt(array.length)] ^= 4;
            }
        }
    }

    @Override
    public Page list(String prefix, String after) throws IOException {
        admit("list " + prefix);
        failNowAndThen();
        long seenAtMs = world.nowMs() - listingLagMs;
        NavigableMap<String, Stored> seen = new TreeMap<>();
        under(objects, prefix).forEach((key, object) -> {
            if (object.atMs() <= seenAtMs) {
                seen.put(key, object);
            }
        });
        under(deleted, prefix).forEach((key, object) -> {
            if (object.atMs() > seenAtMs) {
                seen.put(key, object);
            }
        });
        List<Entry> entries = seen.tailMap(after, false).entrySet().stream()
                .filter(entry -> !hides.test(entry.getKey()))
                .limit(PAGE_ENTRIES)
                .map(entry -> new Entry(entry.getKey(), entry.getValue().bytes().size()))
                .toList();
        return new Page(entries, entries.size() == PAGE_ENTRIES);
    }

    @Override
    public void delete(String key) throws IOException {
        admit("delete " + key);
        change("delete " + key, () -> {
            Stored gone = objects.remove(key);
            if (gone != null) {
                deleted.put(key, new Stored(gone.bytes(), world.nowMs()));
                listeners.forEach(listener -> listener.accept(key));
            }
        });
    }

    @Override
    public void abortUnfinished(String key) throws IOException {
        admit("abort " + key);
        change("abort " + key, () -> unfinished.remove(key));
    }

    static <T> Map<String, T> under(NavigableMap<String, T> keys, String prefix) {
        return keys.subMap(prefix, prefix + Character.MAX_VALUE);
    }

    private ByteString find(String key) throws IOException {
        admit("get " + key);
        failNowAndThen();
        Stored object = objects.get(key);
        if (object == null) {
            throw new NoSuchFileException(key);
        }
        return object.bytes();
    }

    private void admit(String request) throws IOException {
        requests++;
        if (refuses.test(request)) {
            throw new IOException("it answers 503 SlowDown");
        }
    }

    private void failNowAndThen() throws IOException {
        if (failsOneIn > 0 && world.oneIn(failsOneIn)) {
            throw new IOException("the request timed out");
        }
    }

    private void change(String request, Runnable effect) throws IOException {
        Runnable noted = () -> {
            world.trace.event(world.nowMs(), () -> name + ": " + request.replaceAll("[0-9a-f-]{36}/|0{10}", ""));
            effect.run();
        };
        try {
            failNowAndThen();
        } catch (IOException timeout) {
            if (world.oneIn(2)) {
                world.after(world.spread(1, LATEST_LANDING_MS), noted);
            }
            throw timeout;
        }
        noted.run();
    }
}
