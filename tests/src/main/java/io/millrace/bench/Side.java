package io.millrace.bench;

import io.millrace.bench.load.ClientKind;

/** The systems that are compared. */
enum Side {
    MILLRACE(ClientKind.MILLRACE),
    KAFKA(ClientKind.KAFKA);

    private final ClientKind client;

    Side(ClientKind client) {
        this.client = client;
    }

    ClientKind client() {
        return client;
    }
}
