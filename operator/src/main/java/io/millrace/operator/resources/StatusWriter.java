package io.millrace.operator.resources;

import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.millrace.base.Clock;
import io.millrace.crd.Claimant;
import io.millrace.crd.Condition;
import io.millrace.operator.Events;
import java.util.Optional;
import java.util.Set;

/** Writes a status that differs from the stored one: at once if it answers a spec, and else as the pace allows. */
public final class StatusWriter {
    public static final String READY = "Ready";

    private final KubernetesClient client;
    private final Events events;
    private final StatusPace pace;
    private final String unavailable;

    /** {@code unavailable} is the reason that a broker's failure gives to many resources at once. */
    public StatusWriter(KubernetesClient client, Events events, StatusPace pace, String unavailable) {
        this.client = client;
        this.events = events;
        this.pace = pace;
        this.unavailable = unavailable;
    }

    public static boolean isReady(Claimant resource) {
        return resource.condition(READY)
                .filter(ready -> ready.status().equals("True"))
                .isPresent();
    }

    /**
     * Returns 0, or how many milliseconds the write has to wait.
     *
     * @param isNews whether the status has something that must not wait, besides a new generation or reason
     */
    public <T, R extends CustomResource<?, T> & Claimant> long write(
            R resource, T status, Verdict ready, boolean isNews) {
        if (status.equals(resource.getStatus())) {
            return 0;
        }
        Optional<Condition> before = resource.condition(READY);
        String reasonBefore = before.map(Condition::reason).orElse("");
        boolean sameReason = reasonBefore.equals(ready.reason());
        Set<String> health = Set.of(Verdict.AVAILABLE, unavailable);
        boolean isRoutine = !isNews
                && before.map(Condition::observedGeneration)
                        .equals(Optional.of(resource.getMetadata().getGeneration()))
                && (sameReason || (health.contains(reasonBefore) && health.contains(ready.reason())));
        long waitMs = isRoutine ? pace.admit(resource.getMetadata().getUid(), Clock.SYSTEM.steadyMs()) : 0;
        if (waitMs == 0) {
            resource.setStatus(status);
            client.resource(resource).updateStatus();
            if (!sameReason && !ready.holds() && !ready.reason().equals(Verdict.PENDING.reason())) {
                events.warning(resource, ready.reason(), ready.message());
            } else if (ready.holds() && reasonBefore.equals(unavailable)) {
                events.normal(resource, ready.reason(), ready.message());
            }
        }
        return waitMs;
    }
}
