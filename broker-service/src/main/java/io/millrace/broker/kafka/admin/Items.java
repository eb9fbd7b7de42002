package io.millrace.broker.kafka.admin;

import io.millrace.broker.kafka.protocol.Backing;
import io.millrace.broker.replication.LocalState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.kafka.common.errors.InvalidRequestException;

/** Works through the topics or resources of one request, away from the network thread. Each succeeds or fails alone. */
record Items(Backing backing) {
    private static final int MAX_ITEMS = 10_000;

    // Enough to share the controller's commits, and too few to crowd out its other work.
    private static final int AT_ONCE = 64;

    static void checkCount(Collection<?> items) {
        if (items.size() > MAX_ITEMS) {
            throw new InvalidRequestException(
                    "the request has " + items.size() + " topics or resources; the limit is " + MAX_ITEMS);
        }
    }

    /** Answers from metadata that holds every change made before the call, through whichever broker. */
    <R> CompletableFuture<R> read(Function<LocalState, R> answer) {
        return backing.core()
                .freshness()
                .catchUp()
                .thenApplyAsync(_ -> answer.apply(backing.state()), backing.workers());
    }

    /**
     * Gives one result for each key. An item whose key occurs twice is refused, since nothing says which should win.
     *
     * @param result takes an item, and its outcome
     */
    <T, R> CompletableFuture<List<R>> change(
            Collection<T> items,
            Function<T, ?> key,
            Function<T, CompletableFuture<?>> change,
            BiFunction<T, Outcome, R> result) {
        return changeAndReport(
                items, key, item -> change.apply(item).thenApply(_ -> result.apply(item, Outcome.of(null))), result);
    }

    /** As {@link #change}, where the change itself gives the result of a success. */
    <T, R> CompletableFuture<List<R>> changeAndReport(
            Collection<T> items,
            Function<T, ?> key,
            Function<T, CompletableFuture<R>> change,
            BiFunction<T, Outcome, R> refusal) {
        checkCount(items);
        Map<Object, List<T>> byKey = new LinkedHashMap<>();
        items.forEach(item ->
                byKey.computeIfAbsent(key.apply(item), _ -> new ArrayList<>()).add(item));
        List<List<T>> copies = List.copyOf(byKey.values());
        List<CompletableFuture<R>> results = new ArrayList<>();
        CompletableFuture<Void> done = backing.core().freshness().catchUp();
        for (int from = 0; from < copies.size(); from += AT_ONCE) {
            List<List<T>> round = copies.subList(from, Math.min(from + AT_ONCE, copies.size()));
            done = done.thenComposeAsync(
                    _ -> {
                        List<CompletableFuture<R>> started = round.stream()
                                .map(same -> start(same, change, refusal))
                                .toList();
                        results.addAll(started);
                        return CompletableFuture.allOf(started.toArray(CompletableFuture<?>[]::new));
                    },
                    backing.workers());
        }
        return done.thenApply(
                _ -> results.stream().map(CompletableFuture::resultNow).toList());
    }

    private static <T, R> CompletableFuture<R> start(
            List<T> copies, Function<T, CompletableFuture<R>> change, BiFunction<T, Outcome, R> refusal) {
        CompletableFuture<T> single = copies.size() == 1
                ? CompletableFuture.completedFuture(copies.getFirst())
                : CompletableFuture.failedFuture(new InvalidRequestException("the request names it more than once"));
        return single.thenCompose(change).exceptionally(thrown -> refusal.apply(copies.getFirst(), Outcome.of(thrown)));
    }
}
