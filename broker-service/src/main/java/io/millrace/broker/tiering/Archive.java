package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import io.millrace.base.Invariant;
import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.LogPolicy;
import io.millrace.broker.log.SegmentSpan;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A leader's part in tiering: it lists the store, uploads closed segments, applies retention and deletes. It runs on
 * the replica's loop, and asks nothing of the store while there is nothing to do.
 */
public final class Archive {
    // By then the requests of a deposed leader, and those that timed out, have landed or never will.
    private static final long SETTLE_MS = 300_000;
    private static final long MIN_RELIST_MS = 5_000;
    // However short the local retention, a slow writer must not get an object for each write.
    private static final long MIN_IDLE_MS = 300_000;
    private static final long NEVER = Long.MAX_VALUE;

    private final Tier tier;
    private final TierHost host;
    private final Log log;
    private final EpochHistory history;
    private final Retry listing;
    private final Retry uploading;
    private final Retry sweeping;
    private final Retry describing;
    private final List<CompletableFuture<Catalogue>> readers = new ArrayList<>();
    private volatile @Nullable Catalogue catalogue;
    private @Nullable Transfer transfer;
    private boolean awaitsManifest;
    // One chore at a time changes the catalogue. Putting batches takes long and is none, so it holds up no reader.
    private boolean busy;
    private long replicatedStart = -1;
    private long listAtMs;
    private long relistAllowedMs = Long.MIN_VALUE;
    private @Nullable MillraceException ended;

    private interface Chore {
        Catalogue run() throws IOException;
    }

    /** {@code history} is the log's, with the leader's epoch at its end. */
    public Archive(Tier tier, TierHost host, EpochHistory history) {
        this.tier = tier;
        this.host = host;
        this.history = history;
        log = host.log();
        listing = new Retry(tier, TierCounters.Operation.LIST);
        uploading = new Retry(tier, TierCounters.Operation.UPLOAD);
        sweeping = new Retry(tier, TierCounters.Operation.DELETE);
        describing = new Retry(tier, TierCounters.Operation.UPLOAD);
        listAtMs = tier.clock().steadyMs();
    }

    /** Returns the reading side, which any thread may use. */
    public ArchiveReader reader() {
        return new ArchiveReader(tier, this, log.reader(), host.name());
    }

    /**
     * Does what is due. Call it about once a second.
     *
     * @param start as for {@link Sweep#plan}
     */
    public void tend(long start) {
        replicatedStart = start;
        Catalogue known = catalogue;
        if (known != null) {
            long retained = known.retainedStart(
                    host.policy().total(), log.reader(), tier.clock().wallMs());
            // What this replica still holds is not deleted on the store's word.
            host.expireBelow(Math.max(retained, Math.min(known.markedStart(), log.startOffset())));
        }
        step();
    }

    /** Where the uploads end that continue the local log's start, or -1 if that is not known. */
    public long uploadedOffset() {
        Catalogue known = catalogue;
        return known == null ? -1 : known.coveredUntil(log.startOffset());
    }

    public TierStatus status() {
        Catalogue known = catalogue;
        long uploaded = uploadedOffset();
        long nowMs = tier.clock().wallMs();
        List<Closed> pending = closedAbove(uploaded);
        return new TierStatus(
                        log.endOffset() == 0 ? 0 : uploaded,
                        known == null ? 0 : known.bytesFrom(log.earliestOffset()),
                        pending.stream()
                                .mapToLong(closed -> closed.segment().sizeBytes())
                                .sum(),
                        pending.isEmpty()
                                ? 0
                                : Math.max(0, nowMs - pending.getFirst().atMs()),
                        listing.problem())
                .orProblem(uploading.problem())
                .orProblem(describing.problem())
                .orProblem(sweeping.problem());
    }

    public void end(MillraceException why) {
        ended = why;
        if (transfer != null) {
            transfer.cancel();
        }
        readers.forEach(reader -> reader.completeExceptionally(why));
        readers.clear();
    }

    /** Any thread may ask. */
    @Nullable
    Catalogue catalogue() {
        return catalogue;
    }

    /** Gives a catalogue from a new listing, unless readers have only just had one. Any thread may ask. */
    CompletableFuture<Catalogue> refresh() {
        CompletableFuture<Catalogue> fresh = new CompletableFuture<>();
        host.loop().execute(() -> {
            MillraceException refusal = ended != null || listing.isDue() ? ended : listing.problem();
            Catalogue known = catalogue;
            if (refusal != null) {
                fresh.completeExceptionally(refusal);
            } else if (known != null && tier.clock().steadyMs() < relistAllowedMs) {
                fresh.complete(known);
            } else {
                readers.add(fresh);
                step();
            }
        });
        return fresh;
    }

    private void step() {
        if (ended != null) {
            return;
        }
        Catalogue known = catalogue;
        boolean wantsListing = !readers.isEmpty() || (tier.clock().steadyMs() >= listAtMs && log.endOffset() > 0);
        if (!busy && wantsListing && listing.isDue()) {
            list();
        }
        if (!busy && known != null) {
            startChore(known);
        }
        if (!busy && (known != null || log.endOffset() == 0)) {
            describe(host.policy().isEnabled()
                    || (known != null && !known.listing().isEmpty()));
        }
        if (transfer == null && known != null) {
            upload(known);
        }
    }

    private void list() {
        TierPolicy policy = host.policy();
        long earliest = log.earliestOffset();
        long localStart = log.startOffset();
        long beganMs = tier.clock().steadyMs();
        Catalogue before = catalogue;
        boolean isFirst = before == null;
        Chore list = () -> {
            ObjectStore store = tier.store();
            Listing listed = Listing.of(store, policy.folders());
            // The topic that this one was restored from may have been deleted since.
            boolean lacksOnlyInherited = policy.isInherited(history.epochAt(localStart - 1));
            if (listed.isEmpty()
                    && earliest < localStart
                    && !(lacksOnlyInherited && tier.descriptors().exists(policy))) {
                // Uploading to it would split the partition between two stores.
                throw new IOException("it holds nothing of offsets " + earliest + " to " + (localStart - 1)
                        + "; give the brokers the store that does, or delete the records below " + localStart);
            }
            Listing found = before == null ? listed : listed.besides(before.listing());
            EpochHistory whole = Lineage.completed(store, found.uploads(), history, earliest);
            return new Catalogue(found, Lineage.of(store, found.uploads(), whole, Long.MAX_VALUE));
        };
        run(list, listing, "list", failure -> {
            long nowMs = tier.clock().steadyMs();
            if (failure != null) {
                listAtMs = nowMs;
                readers.forEach(reader -> reader.completeExceptionally(failure));
            } else {
                listAtMs = isFirst && history.latestEpoch() > 0 ? nowMs + SETTLE_MS : NEVER;
                if (!isFirst && !readers.isEmpty()) {
                    relistAllowedMs = nowMs + MIN_RELIST_MS + 4 * (nowMs - beganMs);
                }
                readers.forEach(reader -> reader.complete(Invariant.present(catalogue, "catalogue")));
            }
            readers.clear();
        });
    }

    private void startChore(Catalogue known) {
        TierPolicy policy = host.policy();
        Transfer finishing = transfer;
        if (finishing != null && awaitsManifest && uploading.isDue()) {
            run(() -> known.with(finishing.putManifest(), finishing.leftovers()), uploading, "upload", failure -> {
                awaitsManifest = failure != null;
                transfer = failure == null ? null : finishing;
            });
            return;
        }
        Sweep sweep = Sweep.plan(known, policy.folder(), replicatedStart, policy.leaderEpoch());
        if (sweep != null && sweeping.isDue()) {
            run(() -> known.with(sweep.run(tier.store(), known.listing())), sweeping, "delete from", _ -> {});
        }
    }

    /** Also before the first upload: a replica that has lost everything tells the right store by it. */
    private void describe(boolean isWanted) {
        TierPolicy policy = host.policy();
        if (!isWanted || tier.descriptors().isStored(policy)) {
            describing.reset();
            return;
        }
        if (!describing.isDue() || !host.isStoreShared()) {
            return;
        }
        busy = true;
        // It goes on at the next tend, as another partition may be storing the descriptor just now.
        host.loop()
                .offload(
                        tier.workers().chores(),
                        () -> tier.descriptors().ensureStored(policy),
                        () -> busy = false,
                        failure -> {
                            busy = false;
                            describing.failed("store the settings of " + host.name(), failure);
                        });
    }

    /** Runs a chore on a worker, and tells {@code then} of its failure, or null. */
    private void run(Chore chore, Retry retry, String verb, Consumer<@Nullable MillraceException> then) {
        busy = true;
        AtomicReference<@Nullable Catalogue> result = new AtomicReference<>();
        Consumer<@Nullable MillraceException> finish = failure -> {
            busy = false;
            then.accept(failure);
            step();
        };
        host.loop()
                .offload(
                        tier.workers().chores(),
                        () -> result.set(chore.run()),
                        () -> {
                            catalogue = result.get();
                            retry.reset();
                            finish.accept(null);
                        },
                        failure -> finish.accept(retry.failed(verb + " " + host.name(), failure)));
    }

    private void upload(Catalogue known) {
        long from = known.coveredUntil(log.startOffset());
        List<Closed> pending = closedAbove(from);
        if (pending.isEmpty()) {
            uploading.reset();
            return;
        }
        SegmentSpan segment = pending.getFirst().segment();
        if (segment.nextOffset() > host.stableOffset() || !uploading.isDue() || !host.isStoreShared()) {
            return;
        }
        if (segment.nextOffset() > log.flushedOffset()) {
            // Or a power loss could take records that the store has, and their offsets be given to others.
            host.flushUpTo(segment.nextOffset());
            return;
        }
        Transfer begun = new Transfer(tier, host, known.history(), from, segment);
        transfer = begun;
        Runnable transferred = () -> {
            awaitsManifest = true;
            step();
        };
        host.loop().offload(tier.workers().uploads(), begun::putBatches, transferred, failure -> {
            transfer = null;
            listAtMs = Math.min(listAtMs, tier.clock().steadyMs() + SETTLE_MS);
            if (ended == null && begun.baseOffset() >= log.startOffset()) {
                uploading.failed("upload " + host.name(), failure);
            }
        });
    }

    private record Closed(SegmentSpan segment, long atMs) {}

    /** The last segment closes with age too, or a partition that falls silent would never upload it. */
    private List<Closed> closedAbove(long offset) {
        List<Closed> closed = new ArrayList<>();
        List<SegmentSpan> segments = host.policy().isEnabled() ? log.reader().segmentsAbove(offset) : List.of();
        for (int i = 0; i < segments.size(); i++) {
            SegmentSpan segment = segments.get(i);
            if (i + 1 < segments.size()) {
                closed.add(new Closed(segment, segments.get(i + 1).firstAppendMs()));
                continue;
            }
            long nowMs = tier.clock().wallMs();
            LogPolicy local = host.policy().local();
            long overdueMs = Math.max(
                    Math.max(0, nowMs - segment.firstAppendMs()) - local.segmentMs(),
                    Math.max(0, nowMs - segment.lastAppendMs()) - Math.max(local.retentionMs(), MIN_IDLE_MS));
            if (overdueMs > 0) {
                closed.add(new Closed(segment, nowMs - overdueMs));
            }
        }
        return closed;
    }
}
