package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.base.Clock;
import io.millrace.v1.ErrorReason;
import java.nio.file.NoSuchFileException;
import java.util.concurrent.Executor;
import java.util.random.RandomGenerator;

/** A broker's object store, with all that its partitions share to use it. Making one starts nothing. */
public final class Tier {
    /** How many threads {@link Workers#reads} is to have. */
    public static final int READ_THREADS = 8;

    /** The size of the blocks that a real broker uploads. */
    public static final int BLOCK_BYTES = 1 << 20;

    private final ObjectStore store;
    private final Settings settings;
    private final Workers workers;
    private final Clock clock;
    private final RandomGenerator random;
    private final TierCounters counters = new TierCounters();
    private final BlockCache cache;
    private final Descriptors descriptors;

    /**
     * What a broker is told about its store.
     *
     * @param name for people, and the same on brokers that share the store
     */
    public record Settings(String name, long cacheBytes, int blockBytes) {}

    /**
     * Threads that only wait for the store. Each kind of work has its own, so that none holds up another.
     *
     * @param uploads put batches, and empty purged topics
     * @param chores list, delete and put small objects
     * @param surveys answer for restores
     */
    public record Workers(Executor uploads, Executor chores, Executor reads, Executor surveys) {}

    /** {@code random} is used from several threads. */
    public Tier(ObjectStore store, Settings settings, Workers workers, Clock clock, RandomGenerator random) {
        this.store = store;
        this.settings = settings;
        this.workers = workers;
        this.clock = clock;
        this.random = random;
        cache = new BlockCache(store, workers.reads(), clock, counters, settings.cacheBytes());
        descriptors = new Descriptors(store);
    }

    /** What a broker without a store says when one is needed. */
    public static MillraceException missing(int brokerId) {
        return new MillraceException(
                ErrorReason.ERROR_REASON_NO_OBJECT_STORE,
                "broker " + brokerId
                        + " has no object store; start the brokers with --s3-bucket, or set tiering.s3.bucket"
                        + " in the chart");
    }

    public String name() {
        return settings.name();
    }

    public TierCounters counters() {
        return counters;
    }

    public long cachedBytes() {
        return cache.heldBytes();
    }

    /** Says, for a client, that the store has failed at {@code what}. */
    MillraceException unavailable(String what, Throwable failure) {
        String why = failure instanceof NoSuchFileException || failure.getMessage() == null
                ? failure.toString()
                : failure.getMessage();
        return new MillraceException(
                ErrorReason.ERROR_REASON_STORE_UNAVAILABLE,
                "cannot " + what + " (" + name() + "): " + Text.escape(why));
    }

    ObjectStore store() {
        return store;
    }

    Workers workers() {
        return workers;
    }

    Clock clock() {
        return clock;
    }

    BlockCache cache() {
        return cache;
    }

    Descriptors descriptors() {
        return descriptors;
    }

    int blockBytes() {
        return settings.blockBytes();
    }

    String newNonce() {
        return UploadId.newNonce(clock.wallMs(), random);
    }
}
