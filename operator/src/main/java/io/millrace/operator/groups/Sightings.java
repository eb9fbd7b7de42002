package io.millrace.operator.groups;

import io.millrace.controller.image.ResourcePaths;
import io.millrace.crd.GroupStatus.LastReset;
import io.millrace.internal.v1.GroupOwner;
import io.millrace.internal.v1.ListedGroup;
import io.millrace.v1.Group;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the brokers have last said of the groups that have a resource: in listings, and in answers to the operator. */
final class Sightings {
    /** A coordinator's failover is over long before, and is worth no status. */
    static final long PATIENCE_MS = 10_000;

    private final Map<String, Sighting> byName = new HashMap<>();
    /** The groups of which the listing that is under way may know less than this does. */
    private final Set<String> touched = new HashSet<>();

    private boolean listed;
    private boolean knowsOwners;
    private @Nullable Long troubleSinceMs;
    private @Nullable String outage;

    /**
     * One group.
     *
     * @param missing whether the last listing, which was incomplete, lacked it
     * @param reset the last reset that this operator saw run
     */
    record Sighting(
            Group group,
            GroupOwner owner,
            boolean missing,
            @Nullable LastReset reset) {
        String resource() {
            return ResourcePaths.of(owner.getNamespace(), owner.getName());
        }
    }

    /**
     * How far the sightings can be trusted.
     *
     * @param listed whether a broker has answered yet
     * @param knowsOwners whether a listing has been complete yet, so that a group without a sighting has no owner
     * @param outage why listings have long been incomplete
     */
    record Coverage(boolean listed, boolean knowsOwners, Optional<String> outage) {}

    synchronized Optional<Sighting> of(String name) {
        return Optional.ofNullable(byName.get(name));
    }

    synchronized List<Sighting> all() {
        return List.copyOf(byName.values());
    }

    synchronized Coverage coverage() {
        return new Coverage(listed, knowsOwners, Optional.ofNullable(outage));
    }

    synchronized void listingBegins() {
        touched.clear();
    }

    /** Takes a listing, and returns the names of the groups that have changed. {@code incomplete} is empty or why. */
    synchronized Set<String> listed(List<ListedGroup> groups, String incomplete, long nowMs) {
        listed = true;
        knowsOwners |= incomplete.isEmpty();
        return take(groups, incomplete, nowMs);
    }

    /** The same, where no broker answered. */
    synchronized Set<String> listingFailed(String why, long nowMs) {
        return take(List.of(), why, nowMs);
    }

    synchronized void claimed(Group group, GroupOwner owner, @Nullable LastReset reset) {
        Sighting before = byName.get(group.getName());
        Group.Builder now = group.toBuilder();
        // The answer to a claim has no lag, and the last one is better than none unless a reset has moved it.
        if (before != null && before.group().hasLag() && reset == null) {
            now.setLag(before.group().getLag()).setCounts(before.group().getCounts());
        }
        touched.add(group.getName());
        byName.put(group.getName(), new Sighting(now.build(), owner, false, reset != null ? reset : resetOf(before)));
    }

    synchronized void released(String name, String ownerUid) {
        Sighting sighting = byName.get(name);
        if (sighting != null && sighting.owner().getUid().equals(ownerUid)) {
            touched.add(name);
            byName.remove(name);
        }
    }

    private Set<String> take(List<ListedGroup> groups, String problem, long nowMs) {
        noteTrouble(problem, nowMs);
        Map<String, Sighting> before = Map.copyOf(byName);
        Set<String> lacking = new HashSet<>(before.keySet());
        for (ListedGroup one : groups) {
            String name = one.getGroup().getName();
            lacking.remove(name);
            if (!touched.contains(name)) {
                byName.put(name, new Sighting(one.getGroup(), one.getOwner(), false, resetOf(before.get(name))));
            }
        }
        lacking.removeAll(touched);
        for (String name : lacking) {
            if (problem.isEmpty()) {
                byName.remove(name);
            } else {
                byName.computeIfPresent(
                        name, (_, last) -> new Sighting(last.group(), last.owner(), true, last.reset()));
            }
        }
        Set<String> changed = new HashSet<>(before.keySet());
        changed.addAll(byName.keySet());
        changed.removeIf(name -> of(name).equals(Optional.ofNullable(before.get(name))));
        return changed;
    }

    private void noteTrouble(String problem, long nowMs) {
        if (problem.isEmpty()) {
            troubleSinceMs = null;
            outage = null;
        } else if (troubleSinceMs == null) {
            troubleSinceMs = nowMs;
        } else if (outage == null && nowMs - troubleSinceMs >= PATIENCE_MS) {
            // Each broker has its own words for it, and each new wording would rewrite the statuses.
            outage = problem;
        }
    }

    private static @Nullable LastReset resetOf(@Nullable Sighting sighting) {
        return sighting == null ? null : sighting.reset();
    }
}
