package io.millrace.operator.resources;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Gettable;
import io.fabric8.kubernetes.client.dsl.Listable;
import io.millrace.crd.Claimant;
import java.net.HttpURLConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the API server itself says, past every cache, for one round of decisions that a stale view must not make. */
public final class Census<R extends Claimant> {
    private final KubernetesClient client;
    private final String definition;
    private final Map<String, List<R>> claimants;
    private final Map<String, Optional<HasMetadata>> containers = new HashMap<>();

    /** {@code namespaces} is empty for all. */
    public Census(KubernetesClient client, Class<R> kind, Set<String> namespaces, Installation installation) {
        this.client = client;
        definition = HasMetadata.getFullResourceName(kind);
        var resources = client.resources(kind);
        Stream<R> all = namespaces.isEmpty()
                ? list(resources.inAnyNamespace())
                : namespaces.stream().flatMap(namespace -> list(resources.inNamespace(namespace)));
        claimants = all.filter(installation::recognises).collect(Collectors.groupingBy(Claimant::claimedName));
    }

    List<R> claimants(String name) {
        return claimants.getOrDefault(name, List.of());
    }

    boolean definitionStays(R deleted) {
        return stays(
                "definition",
                client.apiextensions().v1().customResourceDefinitions().withName(definition),
                deleted);
    }

    boolean namespaceStays(R deleted) {
        String namespace = deleted.getMetadata().getNamespace();
        return stays("namespace/" + namespace, client.namespaces().withName(namespace), deleted);
    }

    /** One that is younger than the resource has gone and been created again. */
    private boolean stays(String key, Gettable<? extends HasMetadata> container, R deleted) {
        String createdAt = deleted.getMetadata().getCreationTimestamp();
        return containers
                .computeIfAbsent(key, _ -> get(container))
                .filter(found -> !found.isMarkedForDeletion())
                .filter(found -> found.getMetadata().getCreationTimestamp().compareTo(createdAt) <= 0)
                .isPresent();
    }

    private static Optional<HasMetadata> get(Gettable<? extends HasMetadata> object) {
        try {
            return Optional.ofNullable(object.get());
        } catch (KubernetesClientException e) {
            if (e.getCode() == HttpURLConnection.HTTP_FORBIDDEN) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** A deleted namespace takes the operator's role with it, and a deleted definition the whole path. */
    private static <R extends Claimant> Stream<R> list(Listable<KubernetesResourceList<R>> resources) {
        try {
            return Pages.list(resources).stream();
        } catch (KubernetesClientException e) {
            if (e.getCode() == HttpURLConnection.HTTP_FORBIDDEN || e.getCode() == HttpURLConnection.HTTP_NOT_FOUND) {
                return Stream.empty();
            }
            throw e;
        }
    }
}
