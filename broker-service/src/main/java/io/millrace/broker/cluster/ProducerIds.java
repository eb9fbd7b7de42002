package io.millrace.broker.cluster;

import io.millrace.internal.v1.AllocateProducerIds;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ProducerIdBlock;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Hands out producer ids from blocks that the controller has committed, so that no id is ever given twice. */
public final class ProducerIds {
    private static final ChangeRequest ALLOCATE = ChangeRequest.newBuilder()
            .setAllocateProducerIds(AllocateProducerIds.getDefaultInstance())
            .build();

    private final ControllerTransport controller;
    private long nextId;
    private long endId;
    private @Nullable CompletableFuture<Void> refill;

    public ProducerIds(ControllerTransport controller) {
        this.controller = controller;
    }

    public synchronized CompletableFuture<Long> next() {
        if (nextId < endId) {
            return CompletableFuture.completedFuture(nextId++);
        }
        if (refill == null || refill.isDone()) {
            refill = controller.change(ALLOCATE).thenAccept(response -> take(response.getProducerIds()));
        }
        return refill.thenCompose(_ -> next());
    }

    private synchronized void take(ProducerIdBlock block) {
        nextId = block.getFirstId();
        endId = nextId + block.getCount();
    }
}
