package io.millrace.operator.resources;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.javaoperatorsdk.operator.processing.event.source.IndexerResourceCache;
import io.millrace.api.Text;
import io.millrace.controller.image.ResourcePaths;
import io.millrace.crd.Claimant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** This installation's resources of one kind as the watch has shown them, by the name that they claim. */
public final class Claims<R extends Claimant> {
    private static final String INDEX = "claim";

    private final IndexerResourceCache<R> cache;
    private final Installation installation;

    /** The cache must not have started yet. */
    public Claims(IndexerResourceCache<R> cache, Installation installation) {
        this.cache = cache;
        this.installation = installation;
        cache.addIndexer(INDEX, resource -> List.of(resource.claimedName()));
    }

    public List<R> on(String name) {
        return cache.byIndex(INDEX, name).stream()
                .filter(installation::recognises)
                .toList();
    }

    public Stream<R> all() {
        return cache.list(installation::looksAfter);
    }

    public static boolean include(List<? extends Claimant> claimants, String uid) {
        return claimants.stream()
                .anyMatch(claimant -> claimant.getMetadata().getUid().equals(uid));
    }

    /**
     * Returns the verdict on a resource that has an older rival for a {@code noun}, such as a topic. Creation times
     * count in seconds, so ties are common, and go to the present owner.
     */
    public static Optional<Verdict> conflict(
            Claimant resource, List<? extends Claimant> claimants, String ownerUid, String noun) {
        return claimants.stream()
                .map(Claimant::getMetadata)
                .min(Comparator.comparing(ObjectMeta::getCreationTimestamp)
                        .thenComparing(claimant -> !claimant.getUid().equals(ownerUid))
                        .thenComparing(ObjectMeta::getNamespace)
                        .thenComparing(ObjectMeta::getName))
                .filter(oldest -> !oldest.getUid().equals(resource.getMetadata().getUid()))
                .map(oldest -> Verdict.no(
                        "Conflict",
                        "the older " + resource.getKind() + " "
                                + ResourcePaths.of(oldest.getNamespace(), oldest.getName())
                                + " claims " + noun + " " + Text.quote(resource.claimedName())
                                + "; this resource has no effect until that one is deleted"));
    }
}
