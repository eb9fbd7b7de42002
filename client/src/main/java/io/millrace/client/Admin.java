package io.millrace.client;

/** Manages topics and describes the cluster. */
public final class Admin {
    final MillraceClient client;

    Admin(MillraceClient client) {
        this.client = client;
    }
}
