package io.millrace.broker.sim;

import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** The ways in which an object store misbehaves without losing anything. */
final class StoreFaults {
    static final List<Fault> ALL =
            List.of(Fault.STORE_OUTAGE, Fault.STORE_FLAKY, Fault.STORE_STALE, Fault.STORE_SLOW, Fault.TOGGLE_TIERING);

    private StoreFaults() {}

    /** Returns what ends the fault. */
    static Runnable inject(SimulatedCluster cluster, Fault fault) {
        SimulatedStore store = cluster.store;
        World world = cluster.world;
        return switch (fault) {
            case STORE_OUTAGE -> {
                String refused =
                        world.anyOf(List.of(".*", "put.*", "put.*manifest", "(delete|abort).*", "list.*", "get.*"));
                store.refuses = Pattern.compile(refused).asMatchPredicate();
                yield () -> store.refuses = _ -> false;
            }
            case STORE_FLAKY -> {
                store.failsOneIn = world.random.nextInt(2, 12);
                store.garblesReads = world.oneIn(2);
                yield () -> {
                    store.failsOneIn = 0;
                    store.garblesReads = false;
                };
            }
            case STORE_STALE -> {
                store.listingLagMs = world.oneIn(2) ? world.spread(100, 20_000) : 0;
                store.hides = world.anyOf(List.<Predicate<String>>of(
                        _ -> false, _ -> true, _ -> world.oneIn(4), key -> key.endsWith(".manifest")));
                yield () -> {
                    store.listingLagMs = 0;
                    store.hides = _ -> false;
                };
            }
            default -> {
                store.delayMs = world.spread(100, 15_000);
                yield () -> store.delayMs = 0;
            }
        };
    }
}
