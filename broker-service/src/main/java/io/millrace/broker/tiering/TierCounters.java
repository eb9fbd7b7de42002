package io.millrace.broker.tiering;

import io.millrace.base.Invariant;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** What a broker has done with its object store since it started. */
public record TierCounters(
        LongAdder uploadedBytes,
        LongAdder downloadedBytes,
        LongAdder cacheHits,
        LongAdder cacheMisses,
        Map<Operation, LongAdder> errors) {
    /** A kind of work that can fail. */
    public enum Operation {
        UPLOAD,
        READ,
        LIST,
        DELETE
    }

    public TierCounters() {
        this(new LongAdder(), new LongAdder(), new LongAdder(), new LongAdder(), new EnumMap<>(Operation.class));
        for (Operation operation : Operation.values()) {
            errors.put(operation, new LongAdder());
        }
    }

    public LongAdder errors(Operation operation) {
        return Invariant.present(errors.get(operation), "counter");
    }
}
