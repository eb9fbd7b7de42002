package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.log.StableRead;
import io.millrace.broker.log.TimeSearchResult;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Reads the records that a leader has in the store only. Any thread may use it, and none of its methods blocks. A
 * future fails with a {@link MillraceException} that may pass.
 */
public final class ArchiveReader {
    private final Tier tier;
    private final Archive archive;
    private final LogReader log;
    private final String name;

    ArchiveReader(Tier tier, Archive archive, LogReader log, String name) {
        this.tier = tier;
        this.archive = archive;
        this.log = log;
        this.name = name;
    }

    /** As {@link LogReader#readStable}, for an offset below the local log's start. */
    public CompletableFuture<StableRead> read(long offset, int maxBytes) {
        long limit = log.startOffset();
        return twice(
                catalogue -> offset < startBy(catalogue)
                        ? CompletableFuture.completedFuture(StableRead.of(new ReadResult.Expired()))
                        : new RemoteReader(tier.cache(), catalogue).read(offset, limit, maxBytes),
                read -> read.result() instanceof ReadResult.Damaged);
    }

    /** As {@link LogReader#findByTime}, from {@code from} up to {@code to}, which is at most the local log's start. */
    public CompletableFuture<TimeSearchResult> findByTime(long timestampMs, long from, long to, boolean stable) {
        return twice(
                catalogue -> new RemoteReader(tier.cache(), catalogue)
                        .findByTime(timestampMs, Math.max(from, startBy(catalogue)), to, stable),
                TimeSearchResult.Damaged.class::isInstance);
    }

    private long startBy(Catalogue catalogue) {
        return Math.max(log.earliestOffset(), catalogue.markedStart());
    }

    /** What looks like damage may be an old catalogue or a stale listing, so it takes a second listing to say so. */
    private <T> CompletableFuture<T> twice(Function<Catalogue, CompletableFuture<T>> work, Predicate<T> isDamage) {
        Catalogue known = archive.catalogue();
        return (known == null ? archive.refresh().thenCompose(work) : work.apply(known))
                .thenCompose(result -> isDamage.test(result)
                        ? archive.refresh().thenCompose(work)
                        : CompletableFuture.completedFuture(result))
                .exceptionallyCompose(thrown -> CompletableFuture.failedFuture(
                        thrown.getCause() instanceof IOException failure
                                ? tier.unavailable("read " + name, failure)
                                : thrown));
    }
}
