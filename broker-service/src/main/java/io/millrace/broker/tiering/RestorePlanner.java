package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.broker.log.LogPolicy;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.RestoreTopic;
import io.millrace.internal.v1.TopicDescriptor;
import io.millrace.internal.v1.TopicOrigin;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.RestoreTopicRequest;
import io.millrace.v1.RestoreTopicResponse;
import io.millrace.v1.RestoredPartition;
import io.millrace.v1.StoredTopic;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Works out, a partition at a time, what restoring one stored topic would give. */
final class RestorePlanner {
    private final RestoreTopicRequest request;
    private final TopicDescriptor source;
    private final TopicSpec spec;
    private final long nowMs;
    private final List<RestoredPartition> partitions = new ArrayList<>();
    private int latestEpoch;
    private boolean expiresSome;

    RestorePlanner(RestoreTopicRequest request, TopicDescriptor source, long nowMs) {
        this.request = request;
        this.source = source;
        this.nowMs = nowMs;
        // The new cluster may be of another size.
        TopicSpec kept = source.getSpec().toBuilder()
                .clearReplicas()
                .clearMinInSyncReplicas()
                .build();
        spec = TopicImage.overlay(kept, request.getSpec());
        latestEpoch = source.getOriginsList().stream()
                .mapToInt(TopicOrigin::getEpochLimit)
                .reduce(0, Math::max);
    }

    /** Looks at the next partition. It blocks. */
    void survey(ObjectStore store, int partition) throws IOException {
        Listing listing = Listing.of(store, Folder.all(source, partition));
        Resumption found = Resumption.of(store, listing);
        Catalogue catalogue = found.catalogue(store, listing);
        List<Catalogue.Piece> pieces = catalogue.piecesFrom(found.startOffset());
        long held = pieces.stream()
                .mapToLong(piece -> piece.to() - Math.max(piece.from(), found.startOffset()))
                .sum();
        RestoredPartition.Builder summary = RestoredPartition.newBuilder()
                .setPartition(partition)
                .setLogStartOffset(found.startOffset())
                .setEndOffset(found.endOffset())
                .setSizeBytes(catalogue.bytesFrom(found.startOffset()))
                .setMissingOffsets(found.endOffset() - found.startOffset() - held);
        if (!pieces.isEmpty()) {
            LogPolicy retention = LogPolicy.of(spec);
            Upload oldest = pieces.getFirst().upload();
            summary.setLastAppendMs(pieces.getLast().upload().lastAppendMs());
            expiresSome |= nowMs - oldest.lastAppendMs() > retention.retentionMs()
                    || summary.getSizeBytes() - oldest.sizeBytes() >= retention.retentionBytes();
        }
        partitions.add(summary.build());
        latestEpoch = Math.max(latestEpoch, listing.latestEpoch());
    }

    StoredTopics.Plan plan(StoredTopic summary) {
        if (expiresSome && request.getTakeOver() && !request.getSpec().hasRetention()) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_CANNOT_RESTORE,
                            "some records of " + Text.quote(source.getName()) + " are beyond its retention by now, and"
                                    + " would be deleted for good at once; name the retention that it is to have")
                    .with("topic", source.getName());
        }
        RestoreTopic.Builder change = RestoreTopic.newBuilder()
                .setName(request.getNewName().isEmpty() ? source.getName() : request.getNewName())
                .setSpec(spec)
                .setDryRun(request.getDryRun());
        for (TopicOrigin earlier : source.getOriginsList()) {
            change.addOrigins(earlier.toBuilder().setOwned(earlier.getOwned() && request.getTakeOver()));
        }
        change.addOriginsBuilder()
                .setClusterId(source.getClusterId())
                .setTopicId(source.getTopicId())
                .setName(source.getName())
                .setPartitions(partitions.size())
                .setEpochLimit(latestEpoch + 1)
                .setOwned(request.getTakeOver());
        partitions.forEach(partition -> change.addEndOffsets(partition.getEndOffset()));
        return new StoredTopics.Plan(
                change.build(),
                RestoreTopicResponse.newBuilder()
                        .setSource(summary)
                        .addAllPartitions(partitions)
                        .addAllWarnings(warnings())
                        .build());
    }

    private List<String> warnings() {
        List<String> warnings = new ArrayList<>();
        warnings.add("records that were never uploaded are not restored, and new records will get their offsets");
        long missing = partitions.stream()
                .mapToLong(RestoredPartition::getMissingOffsets)
                .sum();
        if (missing > 0) {
            warnings.add("no object holds " + missing + " of the offsets; reading one of them fails");
        }
        if (expiresSome) {
            warnings.add("some records are beyond the retention, and expire at once");
        }
        if (!request.getTakeOver()) {
            warnings.add("the records stay in the objects of cluster " + source.getClusterId()
                    + ", which this cluster never deletes; if that one still runs, its retention and deletions remove"
                    + " them here too");
        }
        return warnings;
    }
}
