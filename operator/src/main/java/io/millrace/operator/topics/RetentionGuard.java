package io.millrace.operator.topics;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.millrace.api.Cleanups;
import io.millrace.controller.image.TopicImage;
import io.millrace.crd.TopicResource;
import io.millrace.internal.v1.TopicOwner;
import io.millrace.operator.resources.Verdict;
import io.millrace.v1.TopicSpec;

/**
 * Records that retention or compaction deletes pass through no trash. So only an edit of the topic's own resource may
 * keep less unasked, and not one that comes from a backup or adopts the topic.
 */
final class RetentionGuard {
    static final String CONSENT = "millrace.io/shorten-retention";
    static final Verdict VERDICT = Verdict.no(
            "WouldShortenRetention",
            "the topic keeps its records longer than this new or restored resource says, so nothing is changed; give"
                    + " the resource the topic's retention, cleanup and compaction, or annotate it with "
                    + CONSENT + "=true to delete the records beyond its own");

    private RetentionGuard() {}

    static boolean holdsBack(TopicResource resource, TopicSpec spec, TopicImage topic) {
        ObjectMeta metadata = resource.getMetadata();
        TopicOwner owner = topic.record().getOwner();
        boolean isEdit = owner.getUid().equals(metadata.getUid())
                && !topic.isOrphan()
                && metadata.getGeneration() > owner.getGeneration();
        if (isEdit || "true".equals(metadata.getAnnotations().get(CONSENT))) {
            return false;
        }
        TopicSpec after = topic.with(topic.record().toBuilder()
                        .setWanted(topic.wantedAfterApplying(spec))
                        .build())
                .spec();
        return !Cleanups.losses(topic.spec(), after).isEmpty();
    }
}
