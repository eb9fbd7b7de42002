package io.millrace.operator.topics;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.millrace.api.Text;
import io.millrace.controller.image.TopicImage;
import io.millrace.crd.TopicResource;
import io.millrace.crd.TopicSettings.DeletionPolicy;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ReleaseTopic;
import io.millrace.operator.Events;
import io.millrace.operator.hosting.ActiveController;
import io.millrace.operator.resources.Absences;
import io.millrace.operator.resources.Absences.Gone;
import io.millrace.operator.resources.Absences.Tie;
import java.lang.System.Logger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Decides what becomes of a topic whose resource has gone. When in doubt it is kept, as an orphan. One thread calls.
 *
 * @param subject gives what its Events are about
 */
record Custody(
        ActiveController controller, Absences<TopicResource> absences, Events events, Supplier<HasMetadata> subject) {
    private static final Logger LOG = System.getLogger(Custody.class.getName());

    void sweep(long nowMs) {
        if (controller.isHalted()) {
            absences.disregardDeletions();
        } else if (controller.isConfirmed()) {
            List<Tie<TopicImage>> ties = controller.image().liveTopics().stream()
                    .map(topic -> new Tie<>(
                            topic, topic.name(), topic.record().getOwner().getUid(), topic.hasResource()))
                    .toList();
            List<Gone<TopicImage, TopicResource>> gone = absences.among(ties, nowMs);
            if (!gone.isEmpty()) {
                HasMetadata about = subject.get();
                List<CompletableFuture<?>> releases = new ArrayList<>();
                gone.forEach(one -> releases.add(release(one.tie().subject(), reasonToKeep(one), about)));
                releases.forEach(CompletableFuture::join);
            }
        }
    }

    private static Optional<String> reasonToKeep(Gone<TopicImage, TopicResource> gone) {
        return gone.deleted()
                .filter(deleted -> deleted.settings().deletionPolicy() == DeletionPolicy.RETAIN)
                .map(_ -> "was deleted with deletionPolicy Retain")
                .or(gone::doubt);
    }

    private CompletableFuture<?> release(TopicImage topic, Optional<String> reasonToKeep, HasMetadata about) {
        String uid = topic.record().getOwner().getUid();
        return controller
                .change(ChangeRequest.newBuilder()
                        .setReleaseTopic(ReleaseTopic.newBuilder()
                                .setTopicId(topic.id())
                                .setOwnerUid(uid)
                                .setDelete(reasonToKeep.isEmpty()))
                        .build())
                .thenAccept(response -> {
                    absences.released(uid);
                    if (response.hasTopicChange()) {
                        report(topic, reasonToKeep, about);
                    }
                });
    }

    private void report(TopicImage topic, Optional<String> reasonToKeep, HasMetadata about) {
        String name = "Topic " + Text.quote(topic.name());
        if (reasonToKeep.isPresent()) {
            String message = name + " is kept as an orphan: its resource " + topic.resource() + " " + reasonToKeep.get()
                    + ". A Topic that names it adopts it; `millrace topic delete` removes it";
            LOG.log(Logger.Level.WARNING, message);
            events.warning(about, "TopicOrphaned", message);
        } else {
            String message = name + " is in the trash, since its resource " + topic.resource()
                    + " was deleted. For a day, `millrace topic undelete` brings it back";
            LOG.log(Logger.Level.INFO, message);
            events.normal(about, "TopicDeleted", message);
        }
    }
}
