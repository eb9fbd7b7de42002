package io.millrace.operator.resources;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.apps.StatefulSetBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.millrace.api.Text;
import io.millrace.controller.image.ResourcePaths;
import io.millrace.crd.Claimant;
import io.millrace.operator.OperatorSettings;
import io.millrace.operator.Tenants;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Tells this installation's resources from those of others that watch the same namespace, and from intruders. */
public record Installation(String namespace, String name, Tenants tenants) {
    public static Installation of(OperatorSettings settings) {
        return new Installation(settings.namespace(), settings.name(), settings.tenants());
    }

    /** As {@code spec.cluster} names it. */
    public String path() {
        return ResourcePaths.of(namespace, name);
    }

    /** A resource that names no installation goes to the first that writes its status. */
    public boolean looksAfter(Claimant resource) {
        return resource.installation() == null || isBoundTo(resource);
    }

    /** Whether no other installation can take the resource any more. */
    public boolean isBoundTo(Claimant resource) {
        return path().equals(resource.installation());
    }

    /**
     * Whether a Topic or ConsumerGroup counts for the name that it claims. One that does not is as good as absent: it
     * has no rivals, what it once held is released, and deleting it deletes nothing.
     */
    public boolean recognises(Claimant resource) {
        return looksAfter(resource) && tenants.allow(resource.getMetadata().getNamespace(), resource.claimedName());
    }

    /** Returns the verdict on a resource that mentions a name which is not its namespace's, or is too large. */
    public Optional<Verdict> overstep(Claimant resource) {
        String tenant = resource.getMetadata().getNamespace();
        Predicate<String> isItsName = tenants.namesOf(tenant);
        return Trimming.refusal(resource)
                .or(() -> resource.mentions().stream()
                        .filter(mention -> !isItsName.test(mention.name()))
                        .findFirst()
                        .map(mention -> Verdict.no(
                                Verdict.BEYOND_TENANT,
                                Text.quote(mention.name()) + " (" + mention.field() + ") is refused: "
                                        + tenants.describe(tenant))));
    }

    /** Returns the claimants that may win a name. One whose spec oversteps only keeps a name that it has. */
    public <R extends Claimant> List<R> contenders(List<R> claimants, String ownerUid) {
        return claimants.stream()
                .filter(claimant -> claimant.getMetadata().getUid().equals(ownerUid)
                        || overstep(claimant).isEmpty())
                .toList();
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
