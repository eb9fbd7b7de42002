package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.LogReader;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Asks the store whether it holds more of a partition than a log that is about to lead. It runs on its loop. */
public final class ResumptionSearch {
    private final Tier tier;
    private final TierHost host;
    private final Retry retry;
    private boolean busy;

    public ResumptionSearch(Tier tier, TierHost host) {
        this.tier = tier;
        this.host = host;
        retry = new Retry(tier, TierCounters.Operation.LIST);
    }

    public @Nullable MillraceException problem() {
        return retry.problem();
    }

    /**
     * Makes an attempt if one is due, and tells {@code found} of the one that succeeds.
     *
     * @param leastEnd a store that ends below it is stale or the wrong one
     * @param followsLoss whether the partition may have uploaded before, in which case the store must know its topic
     */
    public void attempt(long leastEnd, boolean followsLoss, Consumer<Optional<Resumption>> found) {
        if (busy || !retry.isDue()) {
            return;
        }
        busy = true;
        TierPolicy policy = host.policy();
        LogReader log = host.log().reader();
        AtomicReference<@Nullable Resumption> result = new AtomicReference<>();
        host.loop()
                .offload(
                        tier.workers().chores(),
                        () -> result.set(find(policy, log, leastEnd, followsLoss)),
                        () -> found.accept(Optional.ofNullable(result.get())),
                        failure -> {
                            busy = false;
                            retry.failed("go on from the uploads of " + host.name(), failure);
                        });
    }

    /** Returns null if the log is better left as it is. */
    private @Nullable Resumption find(TierPolicy policy, LogReader log, long leastEnd, boolean followsLoss)
            throws IOException {
        ObjectStore store = tier.store();
        Listing listing = Listing.of(store, policy.folders());
        Resumption found = Resumption.of(store, listing);
        if (Math.max(found.endOffset(), log.endOffset()) < leastEnd) {
            throw new IOException("it ends at offset " + found.endOffset() + ", not at " + leastEnd
                    + " as when the topic was restored; bring its objects back, or delete the topic");
        }
        if (listing.isEmpty()
                && (followsLoss || !policy.folders().getLast().inherited())
                && !tier.descriptors().exists(policy)) {
            throw new IOException("it knows nothing of the topic; give the brokers the store that does, or turn tiering"
                    + " on and then off to go on without");
        }
        boolean isLater = found.endOffset() > log.endOffset()
                && found.epochs().latestEpoch() >= log.epochs().latestEpoch();
        // The log is emptied next, and may hold the last copy of what the store has lost.
        long from = Math.max(log.startOffset(), found.startOffset());
        return isLater && found.catalogue(store, listing).coveredUntil(from) >= log.endOffset() ? found : null;
    }
}
