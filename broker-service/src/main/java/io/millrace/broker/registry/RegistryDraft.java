package io.millrace.broker.registry;

import io.millrace.api.MillraceException;
import io.millrace.api.Sizes;
import io.millrace.broker.coordination.Changes;
import io.millrace.internal.v1.RegistryRecord;
import io.millrace.v1.ErrorReason;
import java.util.ArrayList;
import java.util.List;

/** The records of one write, and the registry as it will be with them. */
final class RegistryDraft implements Changes<RegistryRecord> {
    private static final int LARGE_BYTES = 1 << 20;

    private final long maxWeight;
    private final List<RegistryRecord> records = new ArrayList<>();
    private Ledger ledger;
    private long bytes;

    RegistryDraft(Ledger committed, long maxWeight) {
        ledger = committed;
        this.maxWeight = maxWeight;
    }

    /** For finding out what the writer would say. Only the writer knows how much it has room for. */
    static RegistryDraft trialOn(RegistryImage image) {
        return new RegistryDraft(new Ledger(image, Journal.empty(0)), Long.MAX_VALUE);
    }

    Ledger ledger() {
        return ledger;
    }

    RegistryImage image() {
        return ledger.image();
    }

    @Override
    public List<RegistryRecord> records() {
        return records;
    }

    void put(RegistryRecord record) {
        records.add(record);
        bytes += record.getSerializedSize();
        ledger = ledger.apply(record);
    }

    void requireRoomFor(long weight) {
        if (weight > maxWeight - image().weight()) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_REGISTRY_FULL,
                            "the registry holds as much as it may, which is " + Sizes.format(maxWeight)
                                    + "; delete schemas permanently, or give the brokers a larger heap")
                    .with("limit", maxWeight);
        }
    }

    @Override
    public int puts() {
        return records.size();
    }

    @Override
    public boolean isLarge() {
        return bytes >= LARGE_BYTES;
    }
}
