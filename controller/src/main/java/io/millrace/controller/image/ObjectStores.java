package io.millrace.controller.image;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What follows from the object stores that the brokers have registered with. */
public final class ObjectStores {
    private ObjectStores() {}

    /** Whether any broker has a store, running or not. */
    public static boolean exist(ClusterImage image) {
        return image.brokers().values().stream()
                .anyMatch(broker -> !broker.getStore().isEmpty());
    }

    /** The brokers that remove the objects of purged topics: for each store, the first live one that has it. */
    public static List<Integer> purgers(ClusterImage image) {
        Map<String, Integer> byStore = new TreeMap<>();
        image.brokers().forEach((id, broker) -> {
            if (!broker.getFenced() && !broker.getStore().isEmpty()) {
                byStore.putIfAbsent(broker.getStore(), id);
            }
        });
        return List.copyOf(byStore.values());
    }
}
