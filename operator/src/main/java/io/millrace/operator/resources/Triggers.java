package io.millrace.operator.resources;

import io.javaoperatorsdk.operator.processing.event.Event;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.AbstractEventSource;
import io.javaoperatorsdk.operator.processing.event.source.ResourceEventAware;
import io.millrace.base.Clock;
import io.millrace.crd.Claimant;
import java.util.Objects;
import java.util.Set;

/** Follows the watch of one kind: notes deletions, and has a resource reconciled when a rival of it changes. */
public class Triggers<R extends Claimant> extends AbstractEventSource<Void, R> implements ResourceEventAware<R> {
    private final Claims<R> claims;
    private final WatchedDeletions<R> deletions;

    public Triggers(Claims<R> claims, WatchedDeletions<R> deletions) {
        super(Void.class, "triggers");
        this.claims = claims;
        this.deletions = deletions;
    }

    /** They are filled once {@link #isRunning}. */
    public Claims<R> claims() {
        return claims;
    }

    public long unreadyResources() {
        return isRunning()
                ? claims.all()
                        .filter(resource -> !StatusWriter.isReady(resource))
                        .count()
                : 0;
    }

    @Override
    public Set<Void> getSecondaryResources(R resource) {
        return Set.of();
    }

    @Override
    public void onResourceCreated(R resource) {
        deletions.present(resource);
        triggerRivals(resource);
    }

    @Override
    public void onResourceUpdated(R resource, R before) {
        boolean isAnother =
                !resource.getMetadata().getUid().equals(before.getMetadata().getUid());
        if (isAnother) {
            onResourceDeleted(before);
        }
        deletions.present(resource);
        if (isAnother || !Objects.equals(resource.installation(), before.installation())) {
            triggerRivals(resource);
        }
    }

    @Override
    public void onResourceDeleted(R resource) {
        deletions.gone(resource, Clock.SYSTEM.steadyMs());
        triggerRivals(resource);
    }

    /** Has every resource that claims this name reconciled. */
    public void trigger(String name) {
        claims.on(name).forEach(this::trigger);
    }

    public void trigger(R resource) {
        getEventHandler().handleEvent(new Event(ResourceID.fromResource(resource)));
    }

    private void triggerRivals(R resource) {
        if (isRunning()) {
            claims.on(resource.claimedName()).stream()
                    .filter(rival -> !ResourceID.fromResource(rival).equals(ResourceID.fromResource(resource)))
                    .forEach(this::trigger);
        }
    }
}
