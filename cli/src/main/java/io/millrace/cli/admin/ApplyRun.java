package io.millrace.cli.admin;

import io.millrace.api.MillraceException;
import io.millrace.cli.manifest.GroupResource;
import io.millrace.cli.manifest.Resource;
import io.millrace.cli.manifest.TopicResource;
import io.millrace.client.Admin;
import io.millrace.v1.ApplyGroupRequest;
import io.millrace.v1.ApplyGroupResponse;
import io.millrace.v1.ApplyTopicRequest;
import io.millrace.v1.ApplyTopicResponse;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.GroupSpec;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;

/** One pass of apply over resources, topics first: the rehearsal, or the real one. */
final class ApplyRun {
    /** A group's coordinator may learn of a new topic a moment after the broker that made it. */
    private static final int MAX_POLLS = 25;

    private final Admin admin;
    private final boolean dryRun;
    /** The topics that this pass has created or changed, with their partitions. */
    private final Map<String, Integer> changedTopics = new HashMap<>();

    ApplyRun(Admin admin, boolean dryRun) {
        this.admin = admin;
        this.dryRun = dryRun;
    }

    Applied apply(Resource resource) {
        return switch (resource) {
            case TopicResource topic -> applyTopic(topic);
            case GroupResource group -> applyGroup(group);
        };
    }

    private Applied applyTopic(TopicResource resource) {
        ApplyTopicResponse response = admin.applyTopic(ApplyTopicRequest.newBuilder()
                .setName(resource.name())
                .setSpec(resource.spec())
                .setDryRun(dryRun)
                .build());
        if (response.getCreated() || response.getChangesCount() > 0) {
            changedTopics.put(resource.name(), response.getTopic().getSpec().getPartitions());
        }
        return new TopicChange(
                response.getTopic(),
                response.getCreated(),
                response.getChangesList(),
                response.getWarningsList(),
                dryRun);
    }

    private Applied applyGroup(GroupResource resource) {
        GroupSpec spec = resource.spec();
        OptionalLong number = OptionalLong.of(spec.getReset().getNumber());
        for (int polls = 0; ; polls++) {
            try {
                ApplyGroupResponse response = send(resource.name(), spec);
                return new AppliedGroup(
                        resource.name(), response, response.hasReset() ? number : OptionalLong.empty(), dryRun);
            } catch (MillraceException e) {
                if (polls == MAX_POLLS || !spec.hasReset() || !lacksWhatThisPassMakes(e)) {
                    throw e;
                }
            }
            if (dryRun) {
                GroupSpec settings = spec.toBuilder().clearReset().build();
                return new AppliedGroup(resource.name(), send(resource.name(), settings), number, true);
            }
            Polling.pause();
        }
    }

    private ApplyGroupResponse send(String group, GroupSpec spec) {
        return admin.groups()
                .apply(ApplyGroupRequest.newBuilder()
                        .setGroup(group)
                        .setSpec(spec)
                        .setDryRun(dryRun)
                        .build());
    }

    private boolean lacksWhatThisPassMakes(MillraceException refusal) {
        Integer partitions = changedTopics.get(refusal.metadata().getOrDefault("topic", ""));
        return partitions != null
                && (refusal.reason() == ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND
                        || (refusal.reason() == ErrorReason.ERROR_REASON_PARTITION_NOT_FOUND
                                && Integer.parseInt(refusal.metadata().getOrDefault("partition", "0")) < partitions));
    }
}
