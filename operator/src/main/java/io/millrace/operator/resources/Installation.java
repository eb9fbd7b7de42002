package io.millrace.operator.resources;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.apps.StatefulSetBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.millrace.crd.Claimant;

/** Tells this installation's resources from those of others that watch the same namespace. */
public record Installation(String namespace, String name) {
    /** As {@code spec.cluster} names it. */
    public String path() {
        return namespace + "/" + name;
    }

    /** A resource that names no installation goes to the first that writes its status. */
    public boolean looksAfter(Claimant resource) {
        return resource.installation() == null || isBoundTo(resource);
    }

    /** Whether no other installation can take the resource any more. */
    public boolean isBoundTo(Claimant resource) {
        return path().equals(resource.installation());
    }

    /** What the installation's Events are about. It is read, since {@code kubectl describe} finds them by its UID. */
    public HasMetadata subject(KubernetesClient client) {
        StatefulSet brokers = client.apps()
                .statefulSets()
                .inNamespace(namespace)
                .withName(name)
                .get();
        return brokers != null
                ? brokers
                : new StatefulSetBuilder()
                        .withNewMetadata()
                        .withNamespace(namespace)
                        .withName(name)
                        .endMetadata()
                        .build();
    }
}
