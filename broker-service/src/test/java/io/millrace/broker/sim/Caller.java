package io.millrace.broker.sim;

import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** Makes calls as a plain stub behind one address does: through any broker, which may die or never answer. */
final class Caller {
    private static final long DEADLINE_MS = 12_000;

    private final SimulatedCluster cluster;
    private final World world;

    Caller(SimulatedCluster cluster) {
        this.cluster = cluster;
        world = cluster.world;
    }

    /** Tells {@code answer} once, of a result or of a failure. */
    <T> void call(Function<RunningBroker, CompletableFuture<T>> call, BiConsumer<T, MillraceException> answer) {
        CompletableFuture<T> result = new CompletableFuture<>();
        var _ = result.whenComplete((value, failure) -> world.after(
                world.delay(3), () -> answer.accept(value, failure == null ? null : world.refusalIn(failure))));
        RunningBroker broker = world.anyOf(cluster.brokers).running();
        MillraceException silence = new MillraceException(ErrorReason.ERROR_REASON_UNSPECIFIED, "no answer");
        boolean isUp = broker != null && broker.process.isAlive();
        // Some answers are lost, or come too late for an impatient caller.
        world.after(
                !isUp || world.oneIn(25) ? world.delay(30) : DEADLINE_MS, () -> result.completeExceptionally(silence));
        if (isUp) {
            var _ = broker.call(() -> call.apply(broker)).whenComplete((value, failure) -> {
                if (failure == null) {
                    result.complete(value);
                } else {
                    result.completeExceptionally(world.refusalIn(failure));
                }
            });
        }
    }

    /** Now and then, a copy of a call is held up on its way, and arrives when nobody waits for it. */
    <T> void mayEcho(Function<RunningBroker, CompletableFuture<T>> call) {
        if (world.oneIn(6)) {
            world.after(world.spread(1, 5_000), () -> call(call, (_, _) -> {}));
        }
    }
}
