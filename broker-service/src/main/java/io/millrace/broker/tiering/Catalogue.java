package io.millrace.broker.tiering;

import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.LogPolicy;
import io.millrace.broker.log.LogReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Which upload holds each offset of one log. It is immutable, and making one takes time for each upload. */
final class Catalogue {
    private final Listing listing;
    private final Lineage lineage;
    // Ascending and never overlapping.
    private final List<Piece> pieces = new ArrayList<>();
    // For each piece and for the end, the totals of the pieces before.
    private final List<Totals> before = new ArrayList<>();
    private final List<Upload> ownedByEnd;

    /** The offsets for which one upload is read. */
    record Piece(Upload upload, long from, long to) {
        boolean isWhole() {
            return from == upload.baseOffset() && to == upload.nextOffset();
        }

        long estimatedBytes() {
            return Math.round((double) (to - from) / (upload.nextOffset() - upload.baseOffset()) * upload.sizeBytes());
        }
    }

    /** Retention goes by the whole pieces alone, so that it never keeps less than it should. */
    private record Totals(long wholeBytes, long estimatedBytes) {}

    Catalogue(Listing listing, Lineage lineage) {
        this.listing = listing;
        this.lineage = lineage;
        ownedByEnd = listing.uploads().stream()
                .filter(upload -> upload.id().folder().owned())
                .sorted(Comparator.comparingLong(Upload::nextOffset))
                .toList();
        List<Piece> all = listing.uploads().stream()
                .map(this::allOf)
                .sorted(Comparator.comparingLong(Piece::from)
                        .thenComparing(Comparator.comparingLong(Piece::to).reversed())
                        .thenComparing(piece -> piece.upload().id(), UploadId.AGE.reversed()))
                .toList();
        Totals totals = new Totals(0, 0);
        long covered = 0;
        for (Piece candidate : all) {
            Piece piece = new Piece(candidate.upload(), Math.max(covered, candidate.from()), candidate.to());
            if (piece.from() < piece.to()) {
                pieces.add(piece);
                before.add(totals);
                totals = new Totals(
                        totals.wholeBytes() + (piece.isWhole() ? piece.upload().sizeBytes() : 0),
                        totals.estimatedBytes() + piece.estimatedBytes());
                covered = piece.to();
            }
        }
        before.add(totals);
    }

    Listing listing() {
        return listing;
    }

    EpochHistory history() {
        return lineage.history();
    }

    /** The uploads that may be deleted once they expire, by where they end. */
    List<Upload> ownedByEnd() {
        return ownedByEnd;
    }

    /** Returns the catalogue of another listing of the same log. */
    Catalogue with(Listing changed) {
        return new Catalogue(changed, lineage);
    }

    Catalogue with(Upload finished, List<Listing.Leftover> left) {
        List<Upload> uploads = Stream.concat(listing.uploads().stream(), Stream.of(finished))
                .distinct()
                .toList();
        Stream<Listing.Leftover> others =
                listing.leftovers().stream().filter(leftover -> !leftover.id().equals(finished.id()));
        List<Listing.Leftover> leftovers = Stream.concat(others, left.stream()).toList();
        return with(new Listing(uploads, leftovers, listing.markers()));
    }

    /** The pieces that end above {@code offset}. */
    List<Piece> piecesFrom(long offset) {
        return pieces.subList(firstEndingAfter(offset), pieces.size());
    }

    /** Every upload that holds {@code offset}, for when the first choice cannot be read. */
    List<Piece> holdersOf(long offset) {
        return listing.uploads().stream()
                .map(this::allOf)
                .filter(piece -> piece.from() <= offset && offset < piece.to())
                .toList();
    }

    /** The first offset from {@code offset} on that no upload holds. */
    long coveredUntil(long offset) {
        long covered = offset;
        for (Piece piece : piecesFrom(offset)) {
            if (piece.from() > covered) {
                break;
            }
            covered = piece.to();
        }
        return covered;
    }

    /** The size of what is uploaded from {@code offset} on, with overlaps counted once. */
    long bytesFrom(long offset) {
        return before.getLast().estimatedBytes()
                - before.get(firstEndingAfter(offset)).estimatedBytes();
    }

    /** The offset below which the partition itself has said that its records are deleted. */
    long markedStart() {
        return listing.markers().stream()
                .filter(marker -> !marker.folder().inherited())
                .mapToLong(marker -> marker.startOf(history()))
                .reduce(0, Math::max);
    }

    /** Returns where the log should start by its retention, as far as records that are only in the store go. */
    long retainedStart(LogPolicy policy, LogReader log, long nowMs) {
        long start = log.earliestOffset();
        long bytesToLocal = before.get(firstEndingAfter(log.firstOffset())).wholeBytes();
        for (int i = firstEndingAfter(start); i < pieces.size(); i++) {
            Piece piece = pieces.get(i);
            long bytesAfter = Math.max(0, bytesToLocal - before.get(i + 1).wholeBytes()) + log.sizeBytes();
            boolean isOld = nowMs - piece.upload().lastAppendMs() > policy.retentionMs();
            if (piece.to() > log.firstOffset() || !(isOld || bytesAfter >= policy.retentionBytes())) {
                break;
            }
            start = piece.to();
        }
        return start;
    }

    private Piece allOf(Upload upload) {
        return new Piece(upload, upload.baseOffset(), lineage.endOf(upload));
    }

    private int firstEndingAfter(long offset) {
        int low = 0;
        for (int high = pieces.size(); low < high; ) {
            int middle = (low + high) >>> 1;
            if (pieces.get(middle).to() <= offset) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }
}
