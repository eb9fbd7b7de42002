package io.millrace.broker.tiering;

import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.Log;
import io.millrace.broker.log.LogStart;
import io.millrace.internal.v1.Manifest;
import io.millrace.internal.v1.ProducerSnapshot;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * Where a partition goes on from the store's records alone.
 *
 * @param epochs the history below {@code endOffset}
 */
public record Resumption(long startOffset, long endOffset, EpochHistory epochs, List<ProducerSnapshot> producers) {
    /** Where unclean elections have left several histories, it is that of the latest epoch. It blocks. */
    static Resumption of(ObjectStore store, Listing listing) throws IOException {
        // A manifest proves that its offsets were committed, even if its batches are lost.
        List<Upload> latestFirst = Stream.concat(
                        listing.uploads().stream(),
                        listing.leftovers().stream().flatMap(leftover -> Stream.ofNullable(leftover.described())))
                .sorted(Comparator.comparingInt(Upload::lastEpoch)
                        .thenComparingLong(Upload::nextOffset)
                        .reversed())
                .toList();
        Resumption found = latestFirst.isEmpty()
                ? new Resumption(0, 0, new EpochHistory(List.of()), List.of())
                : endingWith(store, latestFirst);
        long start = found.startOffset();
        for (StartMarker marker : listing.markers()) {
            start = Math.max(
                    start,
                    marker.leaderEpoch() >= found.epochs().latestEpoch()
                            ? marker.offset()
                            : marker.startOf(found.epochs()));
        }
        return start >= found.endOffset()
                ? new Resumption(start, start, new EpochHistory(List.of()), List.of())
                : new Resumption(start, found.endOffset(), found.epochs(), found.producers());
    }

    /** Uploads whose manifests are lost keep their offsets, so that no new record gets one of them. */
    private static Resumption endingWith(ObjectStore store, List<Upload> latestFirst) throws IOException {
        int lost = 0;
        Manifest manifest = null;
        while (lost < latestFirst.size() && (manifest = latestFirst.get(lost).readManifestIfSound(store)) == null) {
            lost++;
        }
        Manifest known = manifest == null ? Manifest.getDefaultInstance() : manifest;
        EpochHistory epochs = new EpochHistory(known.getEpochsList());
        long end = manifest == null ? 0 : latestFirst.get(lost).nextOffset();
        for (Upload upload : latestFirst.subList(0, lost).reversed()) {
            if (upload.nextOffset() > end) {
                epochs = epochs.withBatch(upload.lastEpoch(), Math.max(end, upload.baseOffset()));
                end = upload.nextOffset();
            }
        }
        // Another cluster's producer ids mean other producers here.
        boolean knowsProducers =
                lost == 0 && !latestFirst.getFirst().id().folder().inherited();
        return new Resumption(
                known.getLogStartOffset(), end, epochs, knowsProducers ? known.getProducersList() : List.of());
    }

    /** Closes a log, and empties it so that it goes on from here. It blocks. */
    public void applyTo(Log log) throws IOException {
        LogStart start = new LogStart(Math.max(startOffset, log.earliestOffset()), endOffset);
        log.closeForSurgery().restartAt(start, epochs.starts(), producers);
    }

    /** Which of the listed uploads hold its records. It blocks. */
    Catalogue catalogue(ObjectStore store, Listing listing) throws IOException {
        EpochHistory history = Lineage.completed(store, listing.uploads(), epochs, startOffset);
        return new Catalogue(listing, Lineage.of(store, listing.uploads(), history, endOffset));
    }
}
