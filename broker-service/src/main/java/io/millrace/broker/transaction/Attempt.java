package io.millrace.broker.transaction;

import io.millrace.internal.v1.EnlistedPartition;
import io.millrace.internal.v1.TransactionCall;
import io.millrace.v1.Transaction;
import java.util.List;
import java.util.OptionalLong;

/**
 * A call, with what its coordinator has fetched for it so far.
 *
 * @param confirmed the partitions, as they were enlisted when all of them voted to commit
 */
record Attempt(TransactionCall call, int coordinator, OptionalLong freshId, List<EnlistedPartition> confirmed) {
    Attempt(TransactionCall call, int coordinator) {
        this(call, coordinator, OptionalLong.empty(), List.of());
    }

    Transaction transaction() {
        return call.getTransaction();
    }

    String name() {
        return transaction().getName();
    }

    Attempt withFreshId(long id) {
        return new Attempt(call, coordinator, OptionalLong.of(id), confirmed);
    }

    Attempt withConfirmed(List<EnlistedPartition> partitions) {
        return new Attempt(call, coordinator, freshId, partitions);
    }
}
