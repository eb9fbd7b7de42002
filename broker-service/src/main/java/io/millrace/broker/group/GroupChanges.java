package io.millrace.broker.group;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.broker.group.queue.QueueChanges;
import io.millrace.broker.group.state.Draft;
import io.millrace.broker.group.state.GroupErrors;
import io.millrace.broker.group.state.GroupImage;
import io.millrace.broker.group.state.GroupRecord;
import io.millrace.broker.group.state.Member;
import io.millrace.controller.image.PartitionId;
import io.millrace.internal.v1.GroupApplication;
import io.millrace.internal.v1.GroupCall;
import io.millrace.internal.v1.GroupOwner;
import io.millrace.internal.v1.GroupSettings;
import io.millrace.internal.v1.ReleaseGroupRequest;
import io.millrace.internal.v1.StoredOffset;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.GroupSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.stream.Stream;

/** Decides what people and the operator ask of a group, whatever protocol its members speak. */
final class GroupChanges {
    private GroupChanges() {}

    static void commit(Draft draft, GroupCall call) {
        CommitOffsetsRequest request = call.getCommit();
        GroupImage group = draft.group(request.getGroup());
        if (group.isQueue()) {
            throw GroupErrors.wrongMode(group.name(), group.mode(), "it takes no commits, so reset it to move it");
        }
        boolean isMember = !request.getMemberId().isEmpty();
        Member kafkaMember = call.hasCommitter() ? Committers.admit(group, call) : null;
        if (!call.hasCommitter() && !isMember && !group.isEmpty()) {
            throw GroupErrors.notEmpty(group, "commit as one of them, or reset the group");
        }
        List<GroupRecord.Offset> records = new ArrayList<>();
        for (CommittedOffset wanted : request.getOffsetsList()) {
            PartitionId partition =
                    draft.catalog.require(wanted.getTopic(), wanted.getTopicId(), wanted.getPartition());
            StoredOffset.Builder offset = StoredOffset.newBuilder()
                    .setOffset(wanted.getOffset())
                    .setMetadata(wanted.getMetadata())
                    .setCommittedAtMs(draft.nowMs);
            if (wanted.hasLeaderEpoch()) {
                if (draft.catalog
                        .image()
                        .topic(partition.topicId())
                        .hasHadEpoch(partition.index(), wanted.getLeaderEpoch())) {
                    offset.setLeaderEpoch(wanted.getLeaderEpoch());
                } else if (!call.hasCommitter()) {
                    // Kafka takes any epoch, so its clients' offsets are stored without one.
                    throw MillraceException.invalidField(
                            "leader_epoch",
                            "is " + wanted.getLeaderEpoch() + ", which partition " + partition.index() + " of topic "
                                    + Text.quote(wanted.getTopic())
                                    + " has not had; send the one that came with the offset");
                }
            }
            if (kafkaMember != null) {
                offset.setGrantEpoch(Committers.requireOwner(group, kafkaMember, request.getMemberEpoch(), partition));
            } else if (isMember && !call.hasCommitter()) {
                offset.setGrantEpoch(AssignedProtocol.requireOwner(group, request, partition, wanted.getTopic()));
                StoredOffset before = group.offsets().get(partition);
                if (before != null && before.getGrantEpoch() == offset.getGrantEpoch()) {
                    offset.setSequence(before.getSequence());
                }
            }
            if (!group.offsets().containsKey(partition) || group.wouldGrowBy(partition, wanted.getMetadata())) {
                draft.requireRoom(group.name());
            }
            records.add(new GroupRecord.Offset(group.name(), partition, offset.build()));
        }
        if (call.hasWithin()) {
            PendingOffsets.add(draft, group.name(), call.getWithin(), records, call.hasCommitter());
        } else {
            records.forEach(draft::put);
        }
        noteTopics(draft, group, records.stream().map(GroupRecord.Offset::partition));
        if (group.isEmpty()) {
            draft.markUsed(group.name());
        }
    }

    /** {@code number} is that of a NumberedReset, or 0. */
    static void reset(Draft draft, String name, SortedMap<PartitionId, Long> offsets, long number, long callId) {
        if (!draft.group(name).offsets().keySet().containsAll(offsets.keySet())) {
            draft.requireRoom(name);
        }
        noteTopics(draft, draft.group(name), offsets.keySet().stream());
        offsets.forEach((partition, offset) -> draft.put(new GroupRecord.Offset(
                name,
                partition,
                StoredOffset.newBuilder()
                        .setOffset(offset)
                        .setCommittedAtMs(draft.nowMs)
                        .build())));
        draft.putHead(
                name,
                head -> head.setUsedAtMs(draft.nowMs)
                        .setResets(head.getResets() + 1)
                        .setResetCall(callId)
                        .setResetNumber(Math.max(head.getResetNumber(), number)));
        PendingOffsets.supersede(draft, name, offsets.keySet());
        AssignedProtocol.restart(draft, name, offsets.keySet());
    }

    static void pause(Draft draft, String name, boolean paused) {
        GroupImage group = draft.image().require(name);
        requireUnmanaged(group, "edit");
        if (paused) {
            requireNoKafkaClients(group, "pause");
        }
        GroupSettings.Builder settings = group.settings().toBuilder();
        put(
                draft,
                group,
                settings.setSpec(group.spec().toBuilder().setPaused(paused)).build());
    }

    /** Returns the settings that are, or would be, in force. */
    static GroupSettings apply(Draft draft, String name, GroupApplication application) {
        GroupImage group = draft.group(name);
        // The operator sends none to take a dead-letter topic away, since no listing shows it the other settings.
        GroupSpec.Builder spec = application.hasSpec()
                ? application.getSpec().toBuilder().clearReset()
                : group.spec().toBuilder().clearDeadLetterTopic();
        GroupSettings.Builder settings =
                GroupSettings.newBuilder().setSpec(spec).setApplied(true);
        if (application.hasOwner()) {
            settings.setOwner(application.getOwner());
        } else {
            requireUnmanaged(group, "edit");
        }
        if (application.getSpec().getPaused()) {
            requireNoKafkaClients(group, "pause");
        }
        QueueChanges.requireModeFits(group, application.getSpec().getMode());
        if (settings.build().getSerializedSize() > group.settings().getSerializedSize()) {
            draft.requireRoom(name);
        }
        if (!application.getDryRun()) {
            put(draft, group, settings.build());
            QueueChanges.setMode(draft, group, application.getSpec().getMode());
            if (!application.hasSpec()) {
                QueueChanges.dropDeadLetterTopic(draft, name);
            }
        }
        return settings.build();
    }

    static void release(Draft draft, ReleaseGroupRequest request) {
        GroupImage group = draft.group(request.getGroup());
        if (group.settings().hasOwner() && group.settings().getOwner().getUid().equals(request.getOwnerUid())) {
            put(
                    draft,
                    group,
                    request.getDeleted()
                            ? GroupSettings.getDefaultInstance()
                            : group.settings().toBuilder().clearOwner().build());
        }
    }

    static void delete(Draft draft, String name) {
        GroupImage group = draft.image().require(name);
        requireUnmanaged(group, "delete");
        if (!group.isEmpty()) {
            throw GroupErrors.notEmpty(group, "stop them first");
        }
        erase(draft, group);
    }

    /** Deletes a group that has long been unused, or else its old offsets in topics that are past undeleting. */
    static void expire(Draft draft, String name, long retentionMs) {
        GroupImage group = draft.group(name);
        if (group.exists() && group.expiresAtMs(retentionMs).orElse(Long.MAX_VALUE) <= draft.nowMs) {
            erase(draft, group);
            return;
        }
        PendingOffsets.expire(draft, name);
        QueueChanges.erase(
                draft, group, partition -> !draft.catalog.image().topics().containsKey(partition.topicId()));
        for (String topicId : group.offsetTopics()) {
            if (!draft.catalog.image().topics().containsKey(topicId)) {
                group.offsetsIn(topicId).forEach((partition, offset) -> {
                    if (offset.getCommittedAtMs() + retentionMs <= draft.nowMs) {
                        draft.put(new GroupRecord.Offset(name, partition, null));
                    }
                });
            }
        }
    }

    static void requireNoKafkaClients(GroupImage group, String change) {
        if (group.hasKafkaClients()) {
            throw GroupErrors.notEmpty(group, "Kafka clients cannot follow a " + change + ", so stop those first");
        }
    }

    /** A coordinator that has yet to hear of a topic would say that the group has no offsets in it. */
    private static void noteTopics(Draft draft, GroupImage before, Stream<PartitionId> partitions) {
        long version = draft.catalog.image().version();
        if (before.head().getMetadataVersion() < version
                && partitions.anyMatch(partition -> !before.offsets().containsKey(partition))) {
            draft.putHead(before.name(), head -> head.setMetadataVersion(version));
        }
    }

    private static void erase(Draft draft, GroupImage group) {
        QueueChanges.erase(draft, group, _ -> true);
        if (group.queue().storedHead() != null) {
            draft.put(new GroupRecord.Queue(group.name(), null));
        }
        group.offsets().keySet().forEach(partition -> draft.put(new GroupRecord.Offset(group.name(), partition, null)));
        group.transactions().keySet().forEach(id -> draft.put(new GroupRecord.Transactional(group.name(), id, null)));
        if (group.classic().stored() != null) {
            draft.put(new GroupRecord.Generation(group.name(), null));
        }
        draft.put(new GroupRecord.Settings(group.name(), null));
        draft.put(new GroupRecord.Head(group.name(), null));
    }

    private static void put(Draft draft, GroupImage group, GroupSettings settings) {
        if (!settings.equals(group.settings())) {
            draft.put(new GroupRecord.Settings(group.name(), settings));
            draft.markUsed(group.name());
            if (!settings.getSpec().equals(group.spec())) {
                draft.unsettle(group.name(), Draft.Change.SETTINGS);
            }
        }
    }

    /** A group has one source of wanted state, or the operator would undo what a client was told is done. */
    private static void requireUnmanaged(GroupImage group, String verb) {
        if (group.settings().hasOwner()) {
            GroupOwner owner = group.settings().getOwner();
            String resource = group.resource();
            throw GroupErrors.of(
                            ErrorReason.ERROR_REASON_GROUP_MANAGED,
                            group.name(),
                            "group " + Text.quote(group.name()) + " follows the ConsumerGroup resource " + resource
                                    + "; " + verb + " that first: kubectl " + verb + " consumergroups.millrace.io "
                                    + owner.getName() + " -n " + owner.getNamespace())
                    .with("resource", resource);
        }
    }
}
