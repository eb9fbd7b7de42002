package io.millrace.broker.tiering;

import io.millrace.base.Loop;
import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.LogReader;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** Asks the store itself, and no catalogue, how far it holds a log. Whatever gives up local records goes by this. */
public final class Coverage {
    private Coverage() {}

    /**
     * Tells {@code found}, on the replica's loop, the first committed offset from {@code from} on that no upload holds.
     * It may stop looking at {@code wanted}.
     */
    public static void find(
            Tier tier, TierHost host, long from, long wanted, LongConsumer found, Consumer<IOException> failed) {
        Folder folder = host.policy().folder();
        boolean isRecovered = host.policy().isRecovered();
        LogReader log = host.log().reader();
        EpochHistory history = log.epochs();
        long end = host.log().committedOffset();
        AtomicLong covered = new AtomicLong();
        Loop.BlockingWork look = () -> {
            ObjectStore store = tier.store();
            Lineage byKeys = new Lineage(history, end, Map.of());
            Listing listing = Listing.above(
                    store, folder, from, some -> new Catalogue(some, byKeys).coveredUntil(from) >= wanted);
            Lineage lineage = Lineage.of(store, listing.uploads(), history, end);
            if (isRecovered) {
                UploadCheck check = new UploadCheck(store, log, end);
                for (Upload upload : listing.uploads()) {
                    long claimed = lineage.endOf(upload);
                    if (upload.baseOffset() < wanted && claimed > Math.max(from, upload.baseOffset())) {
                        check.requireOwn(upload, claimed - 1);
                    }
                }
            }
            covered.set(new Catalogue(listing, lineage).coveredUntil(from));
        };
        host.loop().offload(tier.workers().chores(), look, () -> found.accept(covered.get()), failed);
    }
}
