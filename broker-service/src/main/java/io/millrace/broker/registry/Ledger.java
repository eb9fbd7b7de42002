package io.millrace.broker.registry;

import io.millrace.broker.coordination.State;
import io.millrace.internal.v1.RegistryRecord;

/** What the registry's writer holds. */
record Ledger(RegistryImage image, Journal journal) implements State<Ledger, RegistryRecord> {
    @Override
    public Ledger apply(RegistryRecord record) {
        return new Ledger(image.apply(record), journal.plus(record));
    }
}
