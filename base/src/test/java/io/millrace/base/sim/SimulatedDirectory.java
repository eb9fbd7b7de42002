package io.millrace.base.sim;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.random.RandomGenerator;

/** One directory's names. Until it is synced, a power loss keeps any subset of the changes, each one whole. */
final class SimulatedDirectory {
    /** Each value is a {@link SimulatedContent} or a {@link SimulatedDirectory}. */
    final Map<String, Object> entries = new TreeMap<>();

    private final Map<String, Object> durable = new TreeMap<>();
    private final List<Change> unsynced = new ArrayList<>();

    private record Change(String removed, String added, Object node) {
        void applyTo(Map<String, Object> names) {
            if (removed != null) {
                names.remove(removed, node);
            }
            if (added != null) {
                names.put(added, node);
            }
        }
    }

    void change(String removed, String added, Object node) {
        Change change = new Change(removed, added, node);
        change.applyTo(entries);
        unsynced.add(change);
    }

    void sync() {
        unsynced.forEach(change -> change.applyTo(durable));
        unsynced.clear();
    }

    void losePower(RandomGenerator random) {
        unsynced.removeIf(_ -> random.nextInt(3) == 0);
        sync();
        entries.clear();
        entries.putAll(durable);
        for (Object node : entries.values()) {
            switch (node) {
                case SimulatedDirectory directory -> directory.losePower(random);
                default -> ((SimulatedContent) node).losePower(random);
            }
        }
    }

    long usedBytes() {
        long used = 0;
        for (Object node : entries.values()) {
            used += node instanceof SimulatedDirectory directory
                    ? directory.usedBytes()
                    : ((SimulatedContent) node).size();
        }
        return used;
    }
}
