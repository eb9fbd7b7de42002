package io.millrace.controller.image;

/** How the metadata, statuses and messages name a Kubernetes object. */
public final class ResourcePaths {
    private ResourcePaths() {}

    public static String of(String namespace, String name) {
        return namespace + "/" + name;
    }
}
