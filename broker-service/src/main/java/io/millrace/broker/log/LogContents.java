package io.millrace.broker.log;

import io.millrace.batch.RecordBatch;
import io.millrace.internal.v1.Checkpoint;
import io.millrace.internal.v1.Doubt;
import io.millrace.internal.v1.EpochStart;
import io.millrace.internal.v1.SegmentSummary;
import java.lang.System.Logger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What a log holds. Appends and recovery both change it through {@link #admit}, so they cannot disagree. Only the
 * log's writer changes it; readers on other threads may use all but the producers and transactions.
 */
final class LogContents {
    private static final Logger LOG = System.getLogger(LogContents.class.getName());
    private static final int MAX_REMEMBERED_DAMAGE = 100;

    private final Path directory;
    private final ProducerTable producers;
    private final OpenTransactions transactions;
    private final CompactionProgress compaction;
    private final NavigableMap<Long, Damage> damage = new ConcurrentSkipListMap<>();
    private final AtomicLong deletedDamageEnd = new AtomicLong();
    // Ascending and never overlapping. A gap between two, above the start offset, is damage.
    private volatile List<Segment> segments = List.of();
    private volatile List<Doubt> doubts;
    private volatile EpochHistory epochs;
    private volatile LogStart start;
    private volatile long endOffset;
    private volatile long sizeBytes;

    LogContents(Path directory, LogStart start, Checkpoint checkpoint) {
        this.directory = directory;
        this.start = start;
        endOffset = start.local();
        epochs = new EpochHistory(checkpoint.getEpochsList());
        producers = new ProducerTable(checkpoint.getProducersList());
        transactions = new OpenTransactions(checkpoint);
        transactions.all().forEach(open -> producers.keep(open.getProducerId()));
        doubts = checkpoint.getDoubtsList();
        compaction = new CompactionProgress(checkpoint.getCompaction());
    }

    Path directory() {
        return directory;
    }

    List<Segment> segments() {
        return segments;
    }

    EpochHistory epochs() {
        return epochs;
    }

    ProducerTable producers() {
        return producers;
    }

    OpenTransactions transactions() {
        return transactions;
    }

    List<Doubt> doubts() {
        return doubts;
    }

    void setDoubts(List<Doubt> all) {
        doubts = all;
    }

    CompactionProgress compaction() {
        return compaction;
    }

    LogStart start() {
        return start;
    }

    long startOffset() {
        return start.local();
    }

    /** The start of the first batch that is still on disk, which may lie below the start offset. */
    long firstOffset() {
        List<Segment> now = segments;
        long local = startOffset();
        return now.isEmpty() ? local : Math.min(local, now.getFirst().baseOffset());
    }

    long endOffset() {
        return endOffset;
    }

    long sizeBytes() {
        return sizeBytes;
    }

    /** Notes a batch that lies in the file of {@code segment}, just past its extent. */
    void admit(Segment segment, RecordBatch batch, long nowMs) {
        epochs = epochs.withBatch(batch.leaderEpoch(), batch.baseOffset());
        if (batch.producerId() != RecordBatch.NO_PRODUCER_ID) {
            producers.admit(batch, nowMs);
            if (batch.isTransactional()) {
                transactions.admit(batch);
            }
        }
        segment.admit(batch, nowMs);
        sizeBytes = sizeBytes() + batch.sizeInBytes();
        endOffset = Math.max(endOffset, batch.nextOffset());
    }

    /** Notes the epochs of {@code known} that begin below {@code offset}, for batches that recovery cannot read. */
    void admitEpochs(EpochHistory known, long offset) {
        for (EpochStart epoch : known.starts()) {
            if (epoch.getOffset() < offset && epoch.getLeaderEpoch() > epochs.latestEpoch()) {
                epochs = epochs.withBatch(epoch.getLeaderEpoch(), epoch.getOffset());
            }
        }
    }

    /** Takes the segments and the end that recovery arrived at. */
    void recovered(List<Segment> found, long end) {
        setSegments(found);
        endOffset = end;
    }

    void add(Segment segment) {
        List<Segment> longer = new ArrayList<>(segments);
        longer.add(segment);
        segments = List.copyOf(longer);
    }

    /** Gives readers {@code compacted} in place of the segments that the swap replaces. */
    void install(SegmentSwap swap, Segment compacted) {
        setSegments(swapped(segments, swap, compacted));
        compaction.swapped(swap);
    }

    private <T> List<T> swapped(List<T> bySegment, SegmentSwap swap, T compacted) {
        int first = segments.indexOf(swap.replaced().getFirst());
        List<T> after = new ArrayList<>(bySegment);
        after.subList(first + 1, first + swap.replaced().size()).clear();
        after.set(first, compacted);
        return after;
    }

    /** Moves the start, and returns the segments that no longer belong to the log. */
    List<Segment> startAt(LogStart later) {
        // The start moves first: a reader that misses its segment looks at it to tell expiry from damage.
        start = later;
        long offset = later.local();
        List<Segment> before = segments;
        int expired = 0;
        while (expired < before.size() && before.get(expired).liesBelow(offset)) {
            expired++;
        }
        setSegments(before.subList(expired, before.size()));
        epochs = epochs.from(Math.min(later.earliest(), firstOffset()));
        damage.values().removeIf(known -> known.nextReadable() <= offset);
        doubts = doubts().stream()
                .filter(doubt -> doubt.getNextReadable() > offset)
                .toList();
        return before.subList(0, expired);
    }

    /** As {@link #firstOffset}, but past any damage that has been met among deleted records. Nothing repairs that. */
    long firstCopiedOffset() {
        return Math.max(firstOffset(), deletedDamageEnd.get());
    }

    Damage report(Damage found) {
        if (found.nextReadable() <= startOffset()) {
            deletedDamageEnd.accumulateAndGet(found.nextReadable(), Math::max);
        }
        if (found.nextReadable() > startOffset()
                && damage.size() < MAX_REMEMBERED_DAMAGE
                && damage.putIfAbsent(found.offset(), found) == null) {
            LOG.log(
                    Logger.Level.ERROR,
                    "Offsets " + found.offset() + " to " + (found.nextReadable() - 1) + " in " + directory
                            + " are damaged and will not be served: " + found.cause());
        }
        return found;
    }

    Optional<Damage> firstDamage() {
        return Optional.ofNullable(damage.firstEntry()).map(Map.Entry::getValue);
    }

    /** Describes the log as it is, or as it will be after {@code swap}. */
    Checkpoint toCheckpoint(long highWatermark, @Nullable SegmentSwap swap) {
        List<SegmentSummary> summaries = segments.stream().map(Segment::summary).toList();
        return transactions
                .addTo(Checkpoint.newBuilder())
                .addAllDoubts(doubts)
                .setEarliestOffset(start.earliest())
                .setEndOffset(endOffset)
                .setHighWatermark(highWatermark)
                .addAllEpochs(epochs.starts())
                .addAllProducers(producers.snapshot())
                .addAllSegments(swap == null ? summaries : swapped(summaries, swap, swap.summary()))
                .setCompaction(swap == null ? compaction.state() : compaction.after(swap))
                .build();
    }

    private void setSegments(List<Segment> kept) {
        segments = List.copyOf(kept);
        sizeBytes = Segment.sizeOf(kept);
    }
}
