package io.millrace.broker.tiering;

import io.millrace.broker.log.EpochHistory;
import io.millrace.internal.v1.EpochStart;
import io.millrace.internal.v1.Manifest;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Tells which uploaded offsets are one log's own. Two logs that have the same epoch at an offset are the same up to
 * there, so an object's last epoch, which its key gives, nearly always settles that.
 *
 * @param partly how far each upload is the log's whose end is not
 */
record Lineage(EpochHistory history, long endOffset, Map<Upload, Long> partly) {
    /** Reads the manifests of the uploads that an unclean election has cut through. It blocks. */
    static Lineage of(ObjectStore store, List<Upload> uploads, EpochHistory history, long endOffset)
            throws IOException {
        Lineage whole = new Lineage(history, endOffset, Map.of());
        Map<Upload, Long> partly = new HashMap<>();
        for (Upload upload : uploads) {
            long end = Math.min(upload.nextOffset(), endOffset);
            boolean mayBegin = upload.baseOffset() < end
                    && history.epochAt(end - 1) != EpochHistory.NO_EPOCH
                    && history.epochAt(upload.baseOffset()) <= upload.lastEpoch();
            Manifest manifest = mayBegin && whole.endOf(upload) < end ? upload.readManifestIfSound(store) : null;
            if (manifest != null) {
                long agreed = new EpochHistory(manifest.getEpochsList())
                        .agreementWith(history, end)
                        .orElse(0);
                partly.put(upload, Math.min(agreed, end));
            }
        }
        return new Lineage(history, endOffset, partly);
    }

    /**
     * Completes a history that begins above the log's start, as one does that was rebuilt from the local segments, with
     * that of the upload just below it. It blocks.
     */
    static EpochHistory completed(ObjectStore store, List<Upload> uploads, EpochHistory known, long startOffset)
            throws IOException {
        EpochHistory history = known;
        while (!history.starts().isEmpty() && history.starts().getFirst().getOffset() > startOffset) {
            EpochHistory longer = extended(store, uploads, history);
            if (longer == null) {
                break;
            }
            history = longer;
        }
        return history;
    }

    /** Returns the offset up to which the upload's records are the log's; at most its base if none is. */
    long endOf(Upload upload) {
        long end = Math.min(upload.nextOffset(), endOffset);
        return history.epochAt(end - 1) == upload.lastEpoch() ? end : partly.getOrDefault(upload, 0L);
    }

    private static @Nullable EpochHistory extended(ObjectStore store, List<Upload> uploads, EpochHistory history)
            throws IOException {
        EpochStart first = history.starts().getFirst();
        Predicate<Upload> reachesIn = upload -> history.epochAt(upload.nextOffset() - 1) == upload.lastEpoch();
        List<Upload> nearestFirst = uploads.stream()
                .filter(upload -> upload.baseOffset() < first.getOffset())
                .filter(upload -> reachesIn.test(upload) || upload.lastEpoch() <= first.getLeaderEpoch())
                .sorted(Comparator.comparing(reachesIn::test)
                        .thenComparingInt(Upload::lastEpoch)
                        .thenComparingLong(Upload::nextOffset)
                        .reversed())
                .toList();
        for (Upload upload : nearestFirst) {
            Manifest manifest = upload.readManifestIfSound(store);
            List<EpochStart> below = manifest == null
                    ? List.of()
                    : manifest.getEpochsList().stream()
                            .filter(start -> start.getOffset() < first.getOffset()
                                    && start.getLeaderEpoch() <= first.getLeaderEpoch())
                            .toList();
            if (!below.isEmpty()) {
                EpochHistory longer = new EpochHistory(below);
                for (EpochStart start : history.starts()) {
                    longer = longer.withBatch(start.getLeaderEpoch(), start.getOffset());
                }
                return longer;
            }
        }
        return null;
    }
}
