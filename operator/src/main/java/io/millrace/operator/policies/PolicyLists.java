package io.millrace.operator.policies;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import io.fabric8.kubernetes.client.dsl.FilterWatchListDeletable;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.millrace.crd.PolicyResource;
import io.millrace.operator.resources.Pages;
import java.net.HttpURLConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads AccessPolicies from the API server itself. There is no cache to be cold or stale: a watch only says which
 * namespace to read again. One thread calls.
 */
final class PolicyLists implements AutoCloseable {
    /** Stands for all namespaces. */
    static final String EVERYWHERE = "*";

    // An API server that has just started refuses for a moment, until it has read the roles.
    private static final long REFUSAL_COUNTS_MS = 30_000;

    private final KubernetesClient client;
    private final Consumer<String> onChange;
    private final Map<String, Watch> watches = new HashMap<>();
    private final Set<String> ended = ConcurrentHashMap.newKeySet();
    private final Map<String, Long> refusedSinceMs = new HashMap<>();

    /** {@code onChange} gets a namespace, or {@link #EVERYWHERE}, on another thread. */
    PolicyLists(KubernetesClient client, Consumer<String> onChange) {
        this.client = client;
        this.onChange = onChange;
    }

    /** Watches a namespace from now on, unless it does already. A list that follows this call misses nothing. */
    void watch(String namespace) {
        if (ended.remove(namespace)) {
            Optional.ofNullable(watches.remove(namespace)).ifPresent(Watch::close);
        }
        if (!watches.containsKey(namespace)) {
            var resources = in(namespace);
            String now = resources
                    .list(new ListOptionsBuilder().withLimit(1L).build())
                    .getMetadata()
                    .getResourceVersion();
            watches.put(namespace, resources.withResourceVersion(now).watch(new Watcher<>() {
                @Override
                public void eventReceived(Action action, PolicyResource resource) {
                    onChange.accept(resource.getMetadata().getNamespace());
                }

                @Override
                public void onClose(WatcherException cause) {
                    ended.add(namespace);
                    onChange.accept(namespace);
                }
            }));
        }
    }

    /** Ends a namespace's watch, whose own attempts to connect again grow ever further apart. */
    void rewatch(String namespace) {
        ended.add(namespace);
    }

    /** Returns what exists at this moment. */
    List<PolicyResource> list(String namespace) {
        List<PolicyResource> resources = Pages.list(in(namespace));
        refusedSinceMs.remove(namespace);
        return resources;
    }

    /** Whether a list has failed because nothing is left that could grant a right, rather than by an outage. */
    boolean meansNone(String namespace, KubernetesClientException failure, long nowMs) {
        if (failure.getCode() == HttpURLConnection.HTTP_FORBIDDEN) {
            // A deleted namespace takes the operator's role with it, and one that is created again lacks it.
            return nowMs - refusedSinceMs.computeIfAbsent(namespace, _ -> nowMs) >= REFUSAL_COUNTS_MS
                    || (!namespace.equals(EVERYWHERE)
                            && isGone(client.namespaces().withName(namespace).get()));
        }
        refusedSinceMs.remove(namespace);
        return failure.getCode() == HttpURLConnection.HTTP_NOT_FOUND
                && isGone(client.apiextensions()
                        .v1()
                        .customResourceDefinitions()
                        .withName(HasMetadata.getFullResourceName(PolicyResource.class))
                        .get());
    }

    @Override
    public void close() {
        watches.values().forEach(Watch::close);
    }

    private static boolean isGone(@Nullable HasMetadata object) {
        return object == null || object.isMarkedForDeletion();
    }

    private FilterWatchListDeletable<PolicyResource, KubernetesResourceList<PolicyResource>, Resource<PolicyResource>>
            in(String namespace) {
        var resources = client.resources(PolicyResource.class);
        return namespace.equals(EVERYWHERE) ? resources.inAnyNamespace() : resources.inNamespace(namespace);
    }
}
