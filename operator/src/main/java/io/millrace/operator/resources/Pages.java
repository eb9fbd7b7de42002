package io.millrace.operator.resources;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.dsl.Listable;
import java.util.ArrayList;
import java.util.List;

/** Lists resources a page at a time, since a response is held whole before it is {@linkplain Trimming trimmed}. */
public final class Pages {
    /** Of the largest objects that etcd takes by default, these are 75 MiB. */
    static final long SIZE = 50;

    private Pages() {}

    /** The API server serves all pages as of the first. */
    public static <R extends HasMetadata> List<R> list(Listable<KubernetesResourceList<R>> resources) {
        List<R> all = new ArrayList<>();
        String next = null;
        do {
            KubernetesResourceList<R> page = resources.list(
                    new ListOptionsBuilder().withLimit(SIZE).withContinue(next).build());
            all.addAll(page.getItems());
            next = page.getMetadata().getContinue();
        } while (next != null && !next.isEmpty());
        return all;
    }
}
