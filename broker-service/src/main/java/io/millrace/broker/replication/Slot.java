package io.millrace.broker.replication;

import io.millrace.api.MillraceException;

/** What this broker has of one partition. */
public sealed interface Slot {
    record Open(Replica replica) implements Slot {}

    /** The log is this broker's, and could not be opened. It is tried again. */
    record Offline(MillraceException why) implements Slot {}
}
