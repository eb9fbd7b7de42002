package io.millrace.operator.groups;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.crd.GroupResource;
import io.millrace.operator.Events;
import io.millrace.operator.groups.Sightings.Sighting;
import io.millrace.operator.resources.Absences;
import io.millrace.operator.resources.Absences.Gone;
import io.millrace.operator.resources.Absences.Tie;
import java.lang.System.Logger;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Releases the groups whose resource has gone. Their offsets always stay, and when in doubt their settings too. One
 * thread calls.
 *
 * @param subject gives what its Events are about
 */
record GroupCustody(
        Coordinators coordinators,
        Sightings sightings,
        Absences<GroupResource> absences,
        Events events,
        Supplier<HasMetadata> subject) {
    private static final Logger LOG = System.getLogger(GroupCustody.class.getName());

    /** Gives {@code onRelease} the name of each group that it has released. */
    void sweep(long nowMs, Consumer<String> onRelease) {
        if (!sightings.coverage().listed()) {
            // Deletions must be remembered until it is known whose they were.
            return;
        }
        List<Tie<Sighting>> ties = sightings.all().stream()
                // A coordinator that is away would keep every call waiting.
                .filter(one -> !one.missing())
                .map(one -> new Tie<>(one, one.group().getName(), one.owner().getUid(), true))
                .toList();
        List<Gone<Sighting, GroupResource>> gone = absences.among(ties, nowMs);
        if (gone.isEmpty()) {
            return;
        }
        HasMetadata about = subject.get();
        for (Gone<Sighting, GroupResource> one : gone) {
            if (release(one, about)) {
                onRelease.accept(one.tie().name());
            }
        }
    }

    private boolean release(Gone<Sighting, GroupResource> gone, HasMetadata about) {
        Tie<Sighting> tie = gone.tie();
        String group = "Group " + Text.quote(tie.name());
        try {
            coordinators.release(tie.name(), tie.ownerUid(), gone.doubt().isEmpty());
        } catch (MillraceException e) {
            LOG.log(Logger.Level.WARNING, group + " cannot be released yet: " + Text.escape(e.getMessage()));
            return false;
        }
        absences.released(tie.ownerUid());
        sightings.released(tie.name(), tie.ownerUid());
        String resource = "its resource " + tie.subject().resource();
        String message = gone.doubt()
                .map(why -> group + " keeps its offsets and its settings: " + resource + " " + why)
                .orElse(group + " keeps its offsets and loses its settings: " + resource + " was deleted");
        LOG.log(Logger.Level.INFO, message);
        events.normal(about, "GroupReleased", message);
        return true;
    }
}
