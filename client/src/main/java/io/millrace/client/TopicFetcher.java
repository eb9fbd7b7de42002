package io.millrace.client;

import io.millrace.api.MillraceException;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.Isolation;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Turns what is prefetched of one topic into records. It is not thread-safe, and never waits. */
final class TopicFetcher {
    private static final int COLLECT_BYTES = 1 << 20;

    final ReadPositions positions;
    final Prefetcher prefetcher;

    private final Isolation isolation;
    private @Nullable ResponseDecoder decoder;
    /** A failure that waits for the next call, because this one had records to return. */
    private @Nullable MillraceException deferred;

    TopicFetcher(Calls calls, ReadPositions positions, ReaderOptions options, Runnable wake) {
        this.positions = positions;
        this.isolation = options.isolation;
        this.prefetcher = new Prefetcher(calls, positions, options, wake);
    }

    /**
     * Fills an empty list with the records that have come, about 1 MiB of them at most.
     *
     * @param onMoved gets each partition whose position may change
     * @throws MillraceException only after all the records before it; the next call tries again
     */
    void collect(List<ConsumerRecord> records, Consumer<ReadPositions.Partition> onMoved) {
        MillraceException earlier = deferred;
        if (earlier != null) {
            deferred = null;
            throw earlier;
        }
        try {
            long budget = COLLECT_BYTES;
            while (budget > 0) {
                if (decoder == null) {
                    FetchResponse response = prefetcher.poll(Nanos.now());
                    if (response == null) {
                        return;
                    }
                    decoder = new ResponseDecoder(positions, response, isolation);
                }
                onMoved.accept(decoder.partition);
                budget = decoder.decode(records, budget);
                if (decoder.isDone()) {
                    decoder = null;
                }
            }
        } catch (MillraceException e) {
            reset();
            if (records.isEmpty()) {
                throw e;
            }
            deferred = e;
        }
    }

    /** Drops all that is past the positions. */
    void reset() {
        decoder = null;
        deferred = null;
        prefetcher.reset();
    }
}
