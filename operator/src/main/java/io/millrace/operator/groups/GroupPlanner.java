package io.millrace.operator.groups;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.millrace.api.GroupNames;
import io.millrace.api.MillraceException;
import io.millrace.crd.GroupResource;
import io.millrace.internal.v1.ClaimGroupRequest;
import io.millrace.internal.v1.GroupOwner;
import io.millrace.operator.groups.Sightings.Coverage;
import io.millrace.operator.groups.Sightings.Sighting;
import io.millrace.operator.resources.Claims;
import io.millrace.operator.resources.Installation;
import io.millrace.operator.resources.Verdict;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.GroupSpec;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Picks the next step for one ConsumerGroup resource. It never releases a group: that is for {@link GroupCustody}. */
record GroupPlanner(Installation installation) {
    static final String UNAVAILABLE = "Unavailable";
    private static final Verdict IN_FORCE = new Verdict(true, Verdict.AVAILABLE, "the spec is in force");

    /**
     * What is known of one group at one moment.
     *
     * @param refusal the answer to a claim that this generation of the resource made a moment ago
     */
    record Situation(boolean halted, Coverage coverage, Optional<Sighting> sighting, Optional<Verdict> refusal) {
        /** The group, if it follows this resource and its figures are not stale. */
        Optional<Sighting> heldBy(GroupResource resource) {
            String uid = resource.getMetadata().getUid();
            return sighting.filter(group -> !halted
                    && group.owner().getUid().equals(uid)
                    && !(group.missing() && coverage.outage().isPresent()));
        }
    }

    sealed interface Step {}

    /** Too little is known yet to say anything, so the status that another operator wrote stays. */
    record Wait() implements Step {}

    /** Nothing is to be done but to say how things are. */
    record Report(Verdict ready) implements Step {}

    record Claim(ClaimGroupRequest request) implements Step {}

    /** {@code claimants} are all resources that name the group, this one among them. */
    Step plan(GroupResource resource, List<GroupResource> claimants, Situation now) {
        if (now.halted()) {
            return new Report(Verdict.HALTED);
        }
        Optional<Verdict> overstep = installation.overstep(resource);
        if (overstep.isPresent()) {
            return withoutForeignDeadLetters(resource, now).orElse(new Report(overstep.get()));
        }
        Optional<Step> outage = now.coverage().outage().map(why -> new Report(unavailable(why)));
        // A tie goes to the owner, so a rival that won it by name would take the group and run its own reset.
        boolean mayHaveUnseenOwner = claimants.size() > 1
                && now.sighting().isEmpty()
                && !now.coverage().knowsOwners();
        if (!now.coverage().listed() || mayHaveUnseenOwner) {
            return outage.orElseGet(Wait::new);
        }
        String ownerUid = now.sighting().map(group -> group.owner().getUid()).orElse("");
        Optional<Verdict> conflict =
                Claims.conflict(resource, installation.contenders(claimants, ownerUid), ownerUid, "group");
        if (conflict.isPresent()) {
            return new Report(conflict.get());
        }
        GroupSpec spec;
        try {
            GroupNames.check(resource.claimedName());
            spec = GroupSpecReader.read(resource.settings());
        } catch (MillraceException e) {
            return new Report(invalid(e));
        }
        if (!installation.isBoundTo(resource)) {
            return new Report(Verdict.PENDING);
        }
        GroupOwner owner = owner(resource);
        if (now.sighting().isPresent()) {
            Sighting group = now.sighting().get();
            if (group.missing() && outage.isPresent()) {
                return outage.get();
            }
            // The watch may be behind, and a reset by the wrong resource could not be taken back.
            if (!ownerUid.equals(owner.getUid()) && !Claims.include(claimants, ownerUid)) {
                return new Report(Verdict.no(
                        Verdict.PENDING.reason(), "making sure that ConsumerGroup " + group.resource() + " is gone"));
            }
            if (group.owner().equals(owner)
                    && spec.getReset().getNumber() <= group.group().getResetNumber()) {
                return new Report(IN_FORCE);
            }
        }
        if (now.refusal().isPresent()) {
            return new Report(now.refusal().get());
        }
        return new Claim(ClaimGroupRequest.newBuilder()
                .setGroup(resource.claimedName())
                .setOwner(owner)
                .setSpec(spec)
                .build());
    }

    /** A refused spec changes nothing, but a group must not go on writing to a topic that its tenant has lost. */
    private Optional<Step> withoutForeignDeadLetters(GroupResource resource, Situation now) {
        Predicate<String> isOwn =
                installation.tenants().namesOf(resource.getMetadata().getNamespace());
        boolean writesBeyond = now.heldBy(resource)
                .filter(held -> held.owner().getGeneration() != 0)
                .map(held -> held.group().getDeadLetterTopic())
                .filter(topic -> !topic.isEmpty() && !isOwn.test(topic))
                .isPresent();
        if (!writesBeyond || !installation.recognises(resource) || now.refusal().isPresent()) {
            return Optional.empty();
        }
        // No spec is sent, so the coordinator keeps the other settings. The refused one may even have been trimmed.
        return Optional.of(new Claim(ClaimGroupRequest.newBuilder()
                .setGroup(resource.claimedName())
                // Of no generation, so that this is done once, and the spec is claimed again when it is allowed.
                .setOwner(owner(resource).toBuilder().clearGeneration())
                .build()));
    }

    /** For a broker's refusal. The spec has passed the same checks here, so it is the reset that is amiss. */
    static Verdict refused(ClaimGroupRequest claim, MillraceException refusal) {
        String why = refusal.getMessage();
        return switch (refusal.reason()) {
            case ERROR_REASON_NOT_SUPPORTED, ERROR_REASON_INVALID_NAME -> invalid(refusal);
            case ERROR_REASON_GROUP_NOT_EMPTY ->
                Verdict.no("mode".equals(refusal.metadata().get("field")) ? "ModePending" : "KafkaClients", why);
            case ERROR_REASON_GROUP_LIMIT -> Verdict.no("GroupLimit", why);
            case ERROR_REASON_INVALID_FIELD,
                    ERROR_REASON_TOPIC_NOT_FOUND,
                    ERROR_REASON_PARTITION_NOT_FOUND,
                    ERROR_REASON_OFFSET_OUT_OF_RANGE ->
                claim.getSpec().hasReset()
                        ? Verdict.no("ResetPending", "the settings are in force; the reset runs when it can: " + why)
                        : invalid(refusal);
            default -> unavailable(why);
        };
    }

    private static Verdict invalid(MillraceException refusal) {
        boolean isSupported = refusal.reason() != ErrorReason.ERROR_REASON_NOT_SUPPORTED;
        return Verdict.no(isSupported ? "InvalidSpec" : "NotSupported", refusal.getMessage());
    }

    private static Verdict unavailable(String why) {
        return Verdict.no(UNAVAILABLE, "the brokers do not answer for the group, and are asked again: " + why);
    }

    private static GroupOwner owner(GroupResource resource) {
        ObjectMeta metadata = resource.getMetadata();
        return GroupOwner.newBuilder()
                .setNamespace(metadata.getNamespace())
                .setName(metadata.getName())
                .setUid(metadata.getUid())
                .setGeneration(metadata.getGeneration())
                .build();
    }
}
