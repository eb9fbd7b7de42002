package io.millrace.controller;

import io.millrace.api.Cleanups;
import io.millrace.api.MillraceException;
import io.millrace.api.SpecFields;
import io.millrace.api.Text;
import io.millrace.api.TopicNames;
import io.millrace.base.Clock;
import io.millrace.base.Uuids;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.AmendTopic;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.ClaimTopic;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.Ownership;
import io.millrace.internal.v1.ReleaseTopic;
import io.millrace.internal.v1.RestoreTopic;
import io.millrace.internal.v1.TopicChange;
import io.millrace.internal.v1.TopicOwner;
import io.millrace.internal.v1.TopicRecord;
import io.millrace.internal.v1.TopicState;
import io.millrace.v1.AlterTopicRequest;
import io.millrace.v1.ApplyTopicRequest;
import io.millrace.v1.CreateTopicRequest;
import io.millrace.v1.DeleteTopicRequest;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.TopicSpec;
import io.millrace.v1.UndeleteTopicRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.random.RandomGenerator;

/** Decides what users ask of topics. A refusal is a {@link MillraceException}. */
final class TopicChanges {
    private final Clock clock;
    private final RandomGenerator random;
    private final TopicSpec internalTopics;
    private final PartitionShares shares;

    TopicChanges(Clock clock, RandomGenerator random, Controller.Settings settings) {
        internalTopics = settings.internalTopics();
        shares = settings.shares();
        this.clock = clock;
        this.random = random;
    }

    Decision create(ClusterImage image, CreateTopicRequest request) {
        return create(image, request.getName(), request.getSpec(), request.getDryRun());
    }

    Decision provide(ClusterImage image, String name) {
        TopicSpec spec = TopicImage.overlay(InternalTopics.specOf(name), internalTopics);
        return image.findLive(name) != null
                ? Decision.of(List.of())
                : create(
                        image,
                        fresh(image, name, spec, Placement.usableBrokers(image).size()),
                        false);
    }

    Decision apply(ClusterImage image, ApplyTopicRequest request) {
        TopicNames.checkCreatable(request.getName());
        TopicImage topic = image.findLive(request.getName());
        if (topic == null) {
            return create(image, request.getName(), request.getSpec(), request.getDryRun());
        }
        return edit(image, topic, topic.wantedAfterApplying(request.getSpec()), request.getDryRun());
    }

    Decision alter(ClusterImage image, AlterTopicRequest request) {
        InternalTopics.checkAlteration(request);
        TopicImage topic = image.requireLive(request.getName(), "");
        TopicSpec kept = FieldResets.without(topic.record().getWanted(), request.getResetFieldsList());
        return edit(image, topic, TopicImage.overlay(kept, request.getSpec()), request.getDryRun());
    }

    Decision amend(ClusterImage image, AmendTopic request) {
        String name = request.getAlteration().getName();
        if (!image.requireLive(name, "").record().getWanted().equals(request.getBasedOn())) {
            throw Registrations.notYet("topic " + Text.quote(name) + " has been changed meanwhile; try again")
                    .with("outdated", "true");
        }
        return alter(image, request.getAlteration());
    }

    Decision delete(ClusterImage image, DeleteTopicRequest request) {
        TopicNames.checkOpenToClients(request.getName());
        TopicImage topic = image.requireLive(request.getName(), request.getTopicId());
        requireUnmanaged(topic, "delete");
        return trash(image, topic);
    }

    Decision claim(ClusterImage image, ClaimTopic request) {
        TopicNames.checkCreatable(request.getName());
        TopicImage topic = image.findLive(request.getName());
        String ownerUid = topic == null ? "" : topic.record().getOwner().getUid();
        boolean isMirror = request.getOwner().getOwnership() == Ownership.OWNERSHIP_MIRRORED;
        if (!ownerUid.equals(request.getPreviousOwnerUid())
                || (isMirror && (topic == null || topic.record().getStateVersion() != request.getStateVersion()))) {
            throw Registrations.notYet("topic " + Text.quote(request.getName()) + " has changed since it was claimed");
        }
        if (topic == null) {
            TopicRecord.Builder record = blank(image, request.getName(), request.getSpec(), request.getWantedBrokers());
            requireDefaultBrokers(image, record);
            return create(image, record.setOwner(request.getOwner()), false);
        }
        TopicRecord.Builder record = topic.record().toBuilder().setOwner(request.getOwner());
        return change(
                image,
                topic,
                isMirror ? record : record.setWanted(topic.wantedAfterApplying(request.getSpec())),
                false);
    }

    Decision release(ClusterImage image, ReleaseTopic request) {
        TopicImage topic = image.topics().get(request.getTopicId());
        if (topic == null
                || !topic.isLive()
                || !topic.record().hasOwner()
                || !topic.record().getOwner().getUid().equals(request.getOwnerUid())) {
            return Decision.of(List.of());
        }
        if (request.getDelete()) {
            return trash(image, topic);
        }
        TopicRecord.Builder record = topic.record().toBuilder();
        record.getOwnerBuilder().setOwnership(Ownership.OWNERSHIP_ORPHANED).clearGeneration();
        return topic.isOrphan() ? Decision.of(List.of()) : move(image, topic, record);
    }

    Decision undelete(ClusterImage image, UndeleteTopicRequest request) {
        TopicNames.check(request.getName());
        TopicImage topic = Trash.oldestFirst(image).reversed().stream()
                .filter(trashed -> trashed.name().equals(request.getName()))
                .filter(trashed ->
                        request.getTopicId().isEmpty() || trashed.id().equals(request.getTopicId()))
                .findFirst()
                .orElseThrow(() -> new MillraceException(
                                ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND,
                                "the trash holds no topic " + Text.quote(request.getName())
                                        + (request.getTopicId().isEmpty() ? "" : " with that id")
                                        + "; deleted topics stay there for a day, or until a disk runs low")
                        .with("topic", request.getName()));
        requireFreeName(image, topic.name(), "delete it before bringing back an earlier one of that name");
        Capacity.requireRoomFor(image, topic, shares);
        // An evacuating topic is part of the load already.
        if (!topic.isOpen()) {
            topic.partitions().forEach(new Placement(image)::count);
        }
        return move(
                image,
                topic,
                Trash.inState(image, topic, TopicState.TOPIC_STATE_LIVE).clearDeletedAtMs());
    }

    Decision restore(ClusterImage image, RestoreTopic request) {
        int brokers = Placement.usableBrokers(image).size();
        TopicImage topic = TopicImage.of(blank(image, request.getName(), request.getSpec(), brokers)
                .setTiered(true)
                .addAllOrigins(request.getOriginsList())
                .build());
        TierRules.checkRestore(image, request, topic.spec());
        Decision created = create(image, topic.record().toBuilder(), request.getDryRun());
        List<MetadataRecord> records = created.records().stream()
                .map(record -> record.hasPartition()
                        ? record.toBuilder()
                                .setPartition(TierRules.resuming(record.getPartition(), request))
                                .build()
                        : record)
                .toList();
        return decision(records, topic, TopicChange.newBuilder().setCreated(true));
    }

    private Decision trash(ClusterImage image, TopicImage topic) {
        return move(
                image,
                topic,
                Trash.inState(image, topic, TopicState.TOPIC_STATE_TRASHED)
                        .setDeletedAtMs(clock.wallMs())
                        .clearOwner());
    }

    private Decision create(ClusterImage image, String name, TopicSpec wanted, boolean dryRun) {
        return create(
                image, blank(image, name, wanted, Placement.usableBrokers(image).size()), dryRun);
    }

    private TopicRecord.Builder blank(ClusterImage image, String name, TopicSpec wanted, int brokers) {
        TopicNames.checkCreatable(name);
        requireFreeName(image, name, "alter or apply it to change it");
        return fresh(image, name, wanted, brokers);
    }

    private TopicRecord.Builder fresh(ClusterImage image, String name, TopicSpec wanted, int brokers) {
        return TopicRecord.newBuilder()
                .setId(Uuids.random(random))
                .setName(name)
                .setWanted(wanted)
                .setDefaults(TopicSpecRules.defaults(brokers))
                .setState(TopicState.TOPIC_STATE_LIVE)
                .setStateVersion(image.version() + 1)
                .setCreatedAtMs(clock.wallMs());
    }

    /** Placement's own refusal advises leaving replicas out, which this spec does already. */
    private static void requireDefaultBrokers(ClusterImage image, TopicRecord.Builder record) {
        int replicas = record.getDefaults().getReplicas();
        int brokers = Placement.usableBrokers(image).size();
        if (!record.getWanted().hasReplicas() && brokers < replicas) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_NOT_ENOUGH_BROKERS,
                            "the topic is to have " + replicas + " replicas, and " + brokers + " of those brokers"
                                    + (brokers == 1 ? " has" : " have") + " joined so far")
                    .with("brokers", brokers);
        }
    }

    private Decision create(ClusterImage image, TopicRecord.Builder record, boolean dryRun) {
        TopicImage wanted = TopicImage.of(record.build());
        TopicSpecRules.check(wanted.spec());
        TopicImage topic = TierRules.marked(wanted);
        Placement.requireBrokers(image, topic.spec().getReplicas());
        List<MetadataRecord> records = recordsFor(image, topic);
        return decision(
                dryRun ? List.of() : records,
                topic,
                TopicChange.newBuilder().setCreated(true).addAllWarnings(TierRules.warnings(image, topic.spec())));
    }

    private Decision edit(ClusterImage image, TopicImage topic, TopicSpec wanted, boolean dryRun) {
        requireUnmanaged(topic, "edit");
        return change(image, topic, topic.record().toBuilder().setWanted(wanted), dryRun);
    }

    /** A topic has one source of wanted state, or the operator would undo what a client was told is done. */
    private static void requireUnmanaged(TopicImage topic, String verb) {
        TopicOwner owner = topic.record().getOwner();
        if (owner.getOwnership() == Ownership.OWNERSHIP_APPLIED) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_TOPIC_MANAGED,
                            "topic " + Text.quote(topic.name()) + " follows the Topic resource " + topic.resource()
                                    + "; " + verb + " that instead: kubectl " + verb + " topics.millrace.io "
                                    + owner.getName()
                                    + " -n " + owner.getNamespace())
                    .with("topic", topic.name())
                    .with("resource", topic.resource());
        }
    }

    private Decision change(ClusterImage image, TopicImage topic, TopicRecord.Builder record, boolean dryRun) {
        TopicImage changed = topic.with(Growth.noted(topic, record));
        TopicSpec before = topic.spec();
        TopicSpec after = changed.spec();
        TopicSpecRules.check(after);
        changed = TierRules.marked(changed);
        if (after.getPartitions() < before.getPartitions()) {
            throw MillraceException.invalidField(
                    "partitions",
                    "is " + after.getPartitions() + ", but topic " + Text.quote(topic.name()) + " has "
                            + before.getPartitions() + "; partitions may only grow");
        }
        if (after.getReplicas() > before.getReplicas() || after.getPartitions() > before.getPartitions()) {
            Placement.requireBrokers(image, after.getReplicas());
        }
        if (after.getDurability() != before.getDurability()) {
            changed = changed.with(changed.record().toBuilder()
                    .setDurabilityVersion(image.version() + 1)
                    .build());
        }
        List<MetadataRecord> records = changed.record().equals(topic.record()) ? List.of() : recordsFor(image, changed);
        return decision(
                dryRun ? List.of() : records,
                changed,
                report(before, after).addAllWarnings(TierRules.warnings(image, after)));
    }

    /** Returns the topic's record, what follows for its partitions, and those that it does not have yet. */
    private List<MetadataRecord> recordsFor(ClusterImage image, TopicImage topic) {
        Capacity.requireRoomFor(image, topic, shares);
        Draft draft = new Draft(image);
        draft.put(topic.record());
        List<MetadataRecord> records = new ArrayList<>(draft.records());
        Placement placement = new Placement(image);
        for (int index = topic.partitions().size(); index < topic.spec().getPartitions(); index++) {
            records.add(MetadataRecord.newBuilder()
                    .setPartition(
                            placement.place(topic.id(), index, topic.spec().getReplicas()))
                    .build());
        }
        return records;
    }

    private static TopicChange.Builder report(TopicSpec before, TopicSpec after) {
        TopicChange.Builder report =
                TopicChange.newBuilder().addAllChanges(SpecFields.changes(SpecFields.of(before), SpecFields.of(after)));
        if (after.getPartitions() > before.getPartitions()) {
            report.addWarnings("growing from " + before.getPartitions() + " to " + after.getPartitions()
                    + " partitions maps keys to other partitions, so a key's new records may be read before its"
                    + " old ones");
        }
        return report.addAllWarnings(Cleanups.losses(before, after));
    }

    private static Decision move(ClusterImage image, TopicImage topic, TopicRecord.Builder record) {
        Draft draft = new Draft(image);
        draft.put(record.build());
        return decision(draft.records(), topic.with(record.build()), TopicChange.newBuilder());
    }

    private static Decision decision(List<MetadataRecord> records, TopicImage topic, TopicChange.Builder report) {
        return new Decision(
                records,
                ChangeResponse.newBuilder()
                        .setTopicChange(report.setTopic(topic.describe()))
                        .build());
    }

    private static void requireFreeName(ClusterImage image, String name, String advice) {
        if (image.findLive(name) != null) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_TOPIC_EXISTS,
                            "topic " + Text.quote(name) + " exists already; " + advice)
                    .with("topic", name);
        }
    }
}
