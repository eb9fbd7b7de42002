package io.millrace.broker.tiering;

import io.millrace.base.DamagedFileException;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Damage;
import io.millrace.broker.log.Fates;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.log.StableRead;
import io.millrace.broker.log.TimeSearchResult;
import io.millrace.v1.AbortedTransaction;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Reads a log's uploaded records by one catalogue, without blocking. Offsets that no sound object holds are reported
 * as damage; a future fails only with an {@link IOException} that may pass.
 */
record RemoteReader(BlockCache cache, Catalogue catalogue) {
    private static final int RUNS_AHEAD = 5;

    /** As {@link LogReader#readStable}, but it stays within a block, and {@code limit} bounds where a batch begins. */
    CompletableFuture<StableRead> read(long offset, long limit, int maxBytes) {
        List<Catalogue.Piece> pieces = catalogue.piecesFrom(offset);
        if (pieces.isEmpty() || pieces.getFirst().from() > offset) {
            return CompletableFuture.completedFuture(StableRead.of(new ReadResult.Damaged(gap(offset, limit, pieces))));
        }
        Catalogue.Piece first = pieces.getFirst();
        return read(first, offset, limit, maxBytes).thenCompose(result -> {
            if (result.result() instanceof ReadResult.Data) {
                return CompletableFuture.completedFuture(result);
            }
            CompletableFuture<StableRead> best = CompletableFuture.completedFuture(result);
            for (Catalogue.Piece other : catalogue.holdersOf(offset)) {
                best = best.thenCompose(known -> known.result() instanceof ReadResult.Data
                                || other.upload().equals(first.upload())
                        ? CompletableFuture.completedFuture(known)
                        : read(other, offset, limit, maxBytes));
            }
            return best;
        });
    }

    /** As {@link LogReader#findByTime}, among the offsets from {@code from} up to {@code to}. */
    CompletableFuture<TimeSearchResult> findByTime(long timestampMs, long from, long to, boolean stable) {
        long offset = from;
        for (Catalogue.Piece piece : catalogue.piecesFrom(from)) {
            if (offset >= to || piece.from() > offset) {
                break;
            }
            if (piece.upload().maxTimestampMs() >= timestampMs) {
                long searched = offset;
                return cache.index(piece.upload())
                        // Without the index, the read says what is wrong.
                        .handle((index, _) -> index == null ? searched : index.skipOlder(searched, timestampMs))
                        .thenCompose(at -> at >= Math.min(piece.to(), to)
                                ? findByTime(timestampMs, piece.to(), to, stable)
                                : scan(timestampMs, at, to, stable));
            }
            offset = piece.to();
        }
        return CompletableFuture.completedFuture(
                offset >= to
                        ? new TimeSearchResult.None()
                        : new TimeSearchResult.Damaged(gap(offset, to, catalogue.piecesFrom(offset))));
    }

    private CompletableFuture<TimeSearchResult> scan(long timestampMs, long offset, long to, boolean stable) {
        return read(offset, to, Integer.MAX_VALUE).thenCompose(result -> {
            if (result.result() instanceof ReadResult.Damaged(Damage damage)) {
                return CompletableFuture.completedFuture(new TimeSearchResult.Damaged(damage));
            }
            ReadResult.Data data = (ReadResult.Data) result.result();
            TimeSearchResult found =
                    TimeSearchResult.in(data.batches(), stable ? result.aborted() : List.of(), offset, timestampMs);
            return found instanceof TimeSearchResult.None
                    ? findByTime(timestampMs, data.nextOffset(), to, stable)
                    : CompletableFuture.completedFuture(found);
        });
    }

    private CompletableFuture<StableRead> read(Catalogue.Piece piece, long offset, long limit, int maxBytes) {
        long end = Math.min(piece.to(), limit);
        String key = piece.upload().id().key();
        return cache.index(piece.upload())
                .thenCompose(index -> {
                    int block = index.blockOf(offset);
                    CompletableFuture<byte[]> bytes = cache.block(index, block, maxBytes > 0);
                    if (offset == index.baseOffsetOf(block) && cache.isInSequence(index, block)) {
                        readAhead(Math.min(index.nextOffsetOf(block), piece.to()), limit, RUNS_AHEAD);
                    }
                    return bytes.thenApply(array -> array.length > 0
                            ? slice(array, index.abortedAcrossEndOf(block), offset, end, maxBytes)
                            : damaged(
                                    Math.max(index.baseOffsetOf(block), piece.from()),
                                    Math.min(index.nextOffsetOf(block), end),
                                    "a block of " + key + " fails its checksum"));
                })
                .exceptionallyCompose(thrown -> {
                    Throwable cause = thrown.getCause();
                    if (cause instanceof NoSuchFileException) {
                        return CompletableFuture.completedFuture(damaged(piece.from(), end, key + " is missing"));
                    }
                    return cause instanceof EOFException || cause instanceof DamagedFileException
                            ? CompletableFuture.completedFuture(damaged(offset, end, cause.getMessage()))
                            : CompletableFuture.failedFuture(thrown);
                });
    }

    private void readAhead(long offset, long limit, int runs) {
        List<Catalogue.Piece> pieces = catalogue.piecesFrom(offset);
        if (runs == 0
                || offset >= limit
                || pieces.isEmpty()
                || pieces.getFirst().from() > offset) {
            return;
        }
        Catalogue.Piece piece = pieces.getFirst();
        var _ = cache.index(piece.upload()).thenAccept(index -> {
            int block = index.blockOf(offset);
            int end = index.endOfRun(block);
            if (cache.readAhead(index, block, end)) {
                readAhead(Math.min(index.nextOffsetOf(end - 1), piece.to()), limit, runs - 1);
            }
        });
    }

    private static StableRead slice(
            byte[] block, List<AbortedTransaction> acrossEnd, long offset, long limit, int maxBytes) {
        int start = 0;
        RecordBatch batch = RecordBatch.at(block, 0);
        while (batch.nextOffset() <= offset) {
            start += batch.sizeInBytes();
            batch = RecordBatch.at(block, start);
        }
        int end = start + batch.sizeInBytes();
        while (end < block.length && batch.nextOffset() < limit) {
            RecordBatch next = RecordBatch.at(block, end);
            if (end - start + next.sizeInBytes() > maxBytes) {
                break;
            }
            end += next.sizeInBytes();
            batch = next;
        }
        // A small response must not keep a whole block in memory after the cache has let go of it.
        ByteBuffer batches = maxBytes > 0 && 2L * (end - start) < block.length
                ? ByteBuffer.wrap(Arrays.copyOfRange(block, start, end))
                : ByteBuffer.wrap(block, start, end - start).slice();
        Fates fates = new Fates(batches);
        if (!fates.areKnown()) {
            fates.followedBy(ByteBuffer.wrap(block, end, block.length - end));
            acrossEnd.forEach(later ->
                    fates.abortedLater(later.getProducerId(), later.getFirstOffset(), later.getMarkerOffset()));
        }
        return new StableRead(new ReadResult.Data(batches, batch.nextOffset()), fates.aborted());
    }

    private static Damage gap(long offset, long limit, List<Catalogue.Piece> later) {
        long nextReadable =
                later.isEmpty() ? limit : Math.min(limit, later.getFirst().from());
        return new Damage(offset, nextReadable, "no object in the store holds them");
    }

    private static StableRead damaged(long offset, long nextReadable, @Nullable String cause) {
        return StableRead.of(new ReadResult.Damaged(new Damage(offset, nextReadable, "in the store, " + cause)));
    }
}
