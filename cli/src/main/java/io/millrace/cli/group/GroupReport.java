package io.millrace.cli.group;

import io.millrace.api.GroupSpecs;
import io.millrace.api.Text;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.Table;
import io.millrace.v1.DescribeGroupResponse;
import io.millrace.v1.Group;
import io.millrace.v1.GroupMember;
import io.millrace.v1.GroupPartition;
import io.millrace.v1.GroupSpec;
import java.util.Map;

/** What {@code group describe} prints. */
record GroupReport(DescribeGroupResponse description) {
    static Json json(Group group) {
        Json json = new Json()
                .put("name", group.getName())
                .put("state", GroupSpecs.spell(group.getState()))
                .put("memberCount", group.getMembers())
                .put("lag", group.hasLag() ? group.getLag() : null)
                .put("assignor", assignor(group))
                .put("resetNumber", group.getResetNumber());
        if (!group.getResource().isEmpty()) {
            json.put("resource", group.getResource());
        }
        if (group.hasExpiresAtMs()) {
            json.put("expiresAt", Figures.time(group.getExpiresAtMs()));
        }
        if (group.hasSpec()) {
            Json spec = json.child("spec");
            settings(group.getSpec()).forEach(spec::put);
            if (group.getSpec().getTopicsCount() > 0) {
                spec.put("topics", group.getSpec().getTopicsList());
            }
            spec.put("paused", group.getSpec().getPaused());
        }
        return json;
    }

    Json json() {
        return json(description.getGroup())
                .put(
                        "members",
                        description.getMembersList().stream()
                                .map(GroupReport::memberJson)
                                .toList())
                .put(
                        "partitions",
                        description.getPartitionsList().stream()
                                .map(GroupReport::partitionJson)
                                .toList());
    }

    String text() {
        StringBuilder text = new StringBuilder(summary().render());
        if (description.getMembersCount() > 0) {
            text.append('\n').append(members().render());
        }
        if (description.getPartitionsCount() > 0) {
            text.append('\n').append(partitions().render());
        }
        for (GroupPartition partition : description.getPartitionsList()) {
            if (partition.hasError()) {
                text.append("! ")
                        .append(Text.escape(partition.getTopic() + " " + partition.getPartition() + ": "
                                + partition.getError().getMessage()))
                        .append('\n');
            }
        }
        return text.toString();
    }

    private Table summary() {
        Group group = description.getGroup();
        Table table = new Table()
                .row("name:", group.getName())
                .row("state:", GroupSpecs.spell(group.getState()))
                .row("lag:", group.hasLag() ? group.getLag() : "?")
                .row("assignor:", assignor(group));
        Map<String, String> settings = settings(group.getSpec());
        settings.remove("assignor");
        settings.forEach((field, value) -> table.row(field + ":", value));
        if (!group.getResource().isEmpty()) {
            table.row("resource:", group.getResource());
        }
        if (group.hasExpiresAtMs()) {
            table.row("expires:", Figures.time(group.getExpiresAtMs()));
        }
        return table;
    }

    private Table members() {
        Table table = new Table().row("MEMBER", "CLIENT", "INSTANCE", "HOST", "BROKER", "PARTITIONS");
        for (GroupMember member : description.getMembersList()) {
            table.row(
                    member.getMemberId(),
                    orDash(member.getClientId()),
                    orDash(member.getInstanceId()),
                    orDash(member.getClientHost()),
                    member.getAway() ? "away" : member.getBrokerId(),
                    member.getPartitions());
        }
        return table;
    }

    private Table partitions() {
        Table table = new Table().row("TOPIC", "PARTITION", "COMMITTED", "END", "LAG", "OWNER");
        for (GroupPartition partition : description.getPartitionsList()) {
            table.row(
                    partition.getTopic(),
                    partition.getPartition() + (partition.hasError() ? "!" : ""),
                    partition.hasCommittedOffset() ? partition.getCommittedOffset() : "-",
                    partition.hasLatestOffset() ? partition.getLatestOffset() : "?",
                    partition.hasLag() ? partition.getLag() : "?",
                    orDash(partition.getMemberId()));
        }
        return table;
    }

    /** Returns the settings that someone set. The state shows a pause. */
    private static Map<String, String> settings(GroupSpec spec) {
        Map<String, String> fields = GroupSpecs.fieldsOf(spec);
        fields.values().removeIf(String::isEmpty);
        fields.remove("paused");
        return fields;
    }

    private static Json memberJson(GroupMember member) {
        return new Json()
                .put("id", member.getMemberId())
                .put("clientId", member.getClientId())
                .put("instanceId", member.getInstanceId())
                .put("host", member.getClientHost())
                .put("broker", member.getBrokerId())
                .put("away", member.getAway())
                .put("partitions", member.getPartitions());
    }

    private static Json partitionJson(GroupPartition partition) {
        return new Json()
                .put("topic", partition.getTopic())
                .put("partition", partition.getPartition())
                .put("owner", partition.getMemberId().isEmpty() ? null : partition.getMemberId())
                .put("committedOffset", partition.hasCommittedOffset() ? partition.getCommittedOffset() : null)
                .put("earliestOffset", partition.hasEarliestOffset() ? partition.getEarliestOffset() : null)
                .put("latestOffset", partition.hasLatestOffset() ? partition.getLatestOffset() : null)
                .put("lag", partition.hasLag() ? partition.getLag() : null)
                .put("error", partition.hasError() ? partition.getError().getMessage() : null);
    }

    private static String assignor(Group group) {
        return group.getClassicProtocol().isEmpty()
                ? GroupSpecs.spell(group.getAssignor())
                : group.getClassicProtocol();
    }

    private static String orDash(String text) {
        return text.isEmpty() ? "-" : text;
    }
}
