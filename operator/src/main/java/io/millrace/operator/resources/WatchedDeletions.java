package io.millrace.operator.resources;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The resources whose deletion the watch has shown. An informer also reports as deleted what a new list lacks, as after
 * a restore of etcd. That report repeats the last version that was seen, while a deletion has a version of its own.
 */
public final class WatchedDeletions<R extends HasMetadata> {
    // A resource may be deleted while its claim is being committed.
    private static final long KEEP_MS = 60_000;

    private final Map<String, String> lastVersions = new ConcurrentHashMap<>();
    private final Map<String, Deletion<R>> byUid = new ConcurrentHashMap<>();

    private record Deletion<R>(R resource, long atMs) {}

    void present(R resource) {
        lastVersions.put(resource.getMetadata().getUid(), resource.getMetadata().getResourceVersion());
    }

    void gone(R resource, long nowMs) {
        String lastVersion = lastVersions.remove(resource.getMetadata().getUid());
        if (lastVersion != null && !lastVersion.equals(resource.getMetadata().getResourceVersion())) {
            byUid.put(resource.getMetadata().getUid(), new Deletion<>(resource, nowMs));
        }
    }

    /** The resource as it was when it was deleted. */
    Optional<R> find(String uid) {
        return Optional.ofNullable(byUid.get(uid)).map(Deletion::resource);
    }

    void forget(String uid) {
        byUid.remove(uid);
    }

    void forgetOld(long nowMs) {
        byUid.values().removeIf(deletion -> nowMs - deletion.atMs() > KEEP_MS);
    }

    void forgetAll() {
        byUid.clear();
    }
}
