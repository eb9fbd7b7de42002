package io.millrace.operator.groups;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.base.Clock;
import io.millrace.crd.GroupResource;
import io.millrace.crd.GroupStatus.LastReset;
import io.millrace.internal.v1.ClaimGroupRequest;
import io.millrace.operator.Events;
import io.millrace.operator.resources.Reconciling;
import io.millrace.operator.resources.Verdict;
import io.millrace.v1.ApplyGroupResponse;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Makes claims in the background, one at a time for a group, so that a coordinator that is away holds up no other. */
final class GroupClaimer {
    private static final long REFUSAL_STANDS_MS = 4_000;
    private static final int MAX_CALLS = 100;

    private final KubernetesClient client;
    private final Events events;
    private final Coordinators coordinators;
    private final Sightings sightings;
    private final GroupStatuses statuses;
    private final BooleanSupplier isRetired;
    private final Set<String> underWay = ConcurrentHashMap.newKeySet();
    private final Semaphore calls = new Semaphore(MAX_CALLS, true);
    private final Map<String, Refusal> refusalsByUid = new ConcurrentHashMap<>();

    private record Refusal(long generation, Verdict verdict, long untilMs) {}

    GroupClaimer(
            KubernetesClient client,
            Events events,
            Coordinators coordinators,
            Sightings sightings,
            GroupStatuses statuses,
            BooleanSupplier isRetired) {
        this.client = client;
        this.events = events;
        this.coordinators = coordinators;
        this.sightings = sightings;
        this.statuses = statuses;
        this.isRetired = isRetired;
    }

    /** Returns at once. {@code onAnswer} gets the group's name if a broker was asked. */
    void claim(GroupResource resource, ClaimGroupRequest request, Consumer<String> onAnswer) {
        if (underWay.add(request.getGroup())) {
            Thread.startVirtualThread(() -> {
                boolean wasAsked = false;
                calls.acquireUninterruptibly();
                try {
                    if (isCurrent(resource) && !isRetired.getAsBoolean()) {
                        ask(resource, request);
                        wasAsked = true;
                    }
                } catch (RuntimeException e) {
                    Reconciling.complain(resource, e);
                } finally {
                    calls.release();
                    underWay.remove(request.getGroup());
                }
                if (wasAsked) {
                    onAnswer.accept(request.getGroup());
                }
            });
        }
    }

    /** Returns the refusal that this generation of the resource got, until it is time to ask again. */
    Optional<Verdict> refusal(GroupResource resource, long nowMs) {
        ObjectMeta metadata = resource.getMetadata();
        return Optional.ofNullable(refusalsByUid.get(metadata.getUid()))
                .filter(refusal -> refusal.generation() == metadata.getGeneration() && nowMs < refusal.untilMs())
                .map(Refusal::verdict);
    }

    void forgetOld(long nowMs) {
        refusalsByUid.values().removeIf(refusal -> nowMs >= refusal.untilMs());
    }

    /** Brokers carry out any claim, so one from a stale cache would undo a later spec, or run a reset taken back. */
    private boolean isCurrent(GroupResource resource) {
        GroupResource fresh = client.resource(resource).get();
        return fresh != null
                && fresh.getMetadata().getUid().equals(resource.getMetadata().getUid())
                && fresh.getMetadata()
                        .getGeneration()
                        .equals(resource.getMetadata().getGeneration());
    }

    private void ask(GroupResource resource, ClaimGroupRequest request) {
        boolean wasOwner = sightings
                .of(request.getGroup())
                .filter(group ->
                        group.owner().getUid().equals(request.getOwner().getUid()))
                .isPresent();
        ApplyGroupResponse applied;
        try {
            applied = coordinators.claim(request);
        } catch (MillraceException e) {
            long untilMs = Clock.SYSTEM.steadyMs() + REFUSAL_STANDS_MS;
            refusalsByUid.put(
                    request.getOwner().getUid(),
                    new Refusal(request.getOwner().getGeneration(), GroupPlanner.refused(request, e), untilMs));
            return;
        }
        long number = request.getSpec().getReset().getNumber();
        LastReset reset = applied.hasReset() ? statuses.summary(number, applied.getReset()) : null;
        sightings.claimed(applied.getGroup(), request.getOwner(), reset);
        String group = "group " + Text.quote(request.getGroup());
        if (applied.getCreated()) {
            events.normal(resource, "Created", "created " + group);
        } else if (!wasOwner) {
            events.normal(resource, "Adopted", "adopted " + group + " with its offsets");
        }
        if (applied.getChangesCount() > 0) {
            events.normal(resource, "Configured", Reconciling.describe(applied.getChangesList()));
        }
        if (applied.hasReset()) {
            int partitions = applied.getReset().getPartitions();
            events.normal(resource, "Reset", "reset " + number + " has run; partitions set: " + partitions);
        }
    }
}
