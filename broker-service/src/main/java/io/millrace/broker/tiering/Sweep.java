package io.millrace.broker.tiering;

import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One round of deleting what a partition no longer needs from the store. The leader plans it, and a worker runs it.
 *
 * @param marker is stored first, if the start has moved
 */
record Sweep(
        @Nullable StartMarker marker,
        List<Upload> expired,
        List<Listing.Leftover> leftovers,
        List<StartMarker> staleMarkers) {
    private static final int MAX_UPLOADS = 100;

    /**
     * Returns the next round, or null if there is nothing to do.
     *
     * @param start the log start that every in-sync replica has made durable, or -1 if that is not known
     */
    static @Nullable Sweep plan(Catalogue catalogue, Folder folder, long start, int leaderEpoch) {
        if (start < 0) {
            return null;
        }
        Listing listing = catalogue.listing();
        // A deposed leader knows nothing of later epochs, whose records may lie below its own start.
        List<Upload> expired = catalogue.ownedByEnd().stream()
                .takeWhile(upload -> upload.nextOffset() <= start)
                .filter(upload -> upload.id().leaderEpoch() <= leaderEpoch)
                .limit(MAX_UPLOADS)
                .toList();
        List<Listing.Leftover> leftovers = listing.leftovers().stream()
                .filter(leftover -> leftover.id().folder().owned()
                        && leftover.id().leaderEpoch() <= leaderEpoch
                        && isSuperseded(leftover, catalogue, start))
                .limit(MAX_UPLOADS)
                .toList();
        StartMarker now = new StartMarker(folder, start, leaderEpoch);
        List<Catalogue.Piece> pieces = catalogue.piecesFrom(0);
        boolean cutsRecords = !expired.isEmpty()
                || leftovers.stream().anyMatch(leftover -> leftover.id().baseOffset() < start)
                || (!pieces.isEmpty() && pieces.getFirst().from() < start);
        boolean marks = cutsRecords
                && catalogue.markedStart() < start
                && !listing.markers().contains(now);
        List<StartMarker> own = listing.markers().stream()
                .filter(marker -> marker.folder().equals(folder))
                .toList();
        List<StartMarker> stale = own.stream()
                .filter(marker ->
                        (marks && marker.isImpliedBy(now)) || own.stream().anyMatch(marker::isImpliedBy))
                .toList();
        if (marks || !expired.isEmpty() || !stale.isEmpty()) {
            return new Sweep(marks ? now : null, expired, List.of(), stale);
        }
        // Last, and on their own: aborting takes a right that the rest does not, and must not hold expiry up.
        return leftovers.isEmpty() ? null : new Sweep(null, List.of(), leftovers, List.of());
    }

    /**
     * A missing manifest proves nothing: it may be on its way, or hidden by a stale listing, and replicas may already
     * rely on it. So an attempt goes only where later ones hold its records. Earlier ones will not do, or two leaders
     * could each delete what the other relies on.
     */
    private static boolean isSuperseded(Listing.Leftover leftover, Catalogue catalogue, long start) {
        UploadId attempt = leftover.id();
        long covered = Math.max(attempt.baseOffset(), start);
        for (Catalogue.Piece piece : catalogue.piecesFrom(covered)) {
            UploadId other = piece.upload().id();
            boolean replacesIt =
                    other.equals(attempt) ? !leftover.isPartOfUpload() : UploadId.AGE.compare(other, attempt) > 0;
            if (covered >= attempt.nextOffset() || piece.from() > covered || !replacesIt) {
                break;
            }
            covered = piece.to();
        }
        return covered >= attempt.nextOffset();
    }

    /** Does the work, and returns what is left of {@code listing}. It blocks. */
    Listing run(ObjectStore store, Listing listing) throws IOException {
        if (marker != null) {
            marker.write(store);
        }
        for (Upload upload : expired) {
            store.delete(upload.manifestKey());
            store.delete(upload.id().key());
        }
        for (Listing.Leftover leftover : leftovers) {
            store.abortUnfinished(leftover.id().key());
            for (String key : leftover.keys().reversed()) {
                store.delete(key);
            }
        }
        for (StartMarker stale : staleMarkers) {
            store.delete(stale.key());
        }
        return new Listing(
                without(listing.uploads(), expired),
                without(listing.leftovers(), leftovers),
                Stream.concat(without(listing.markers(), staleMarkers).stream(), Stream.ofNullable(marker))
                        .toList());
    }

    private static <T> List<T> without(List<T> all, List<T> gone) {
        Set<T> set = Set.copyOf(gone);
        return all.stream().filter(item -> !set.contains(item)).toList();
    }
}
