package io.millrace.tests.ecosystem.comparison;

import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestPartition;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestTopic;

/** Commits, fetches and deletes the offsets of a group without members. */
record OffsetScript(Side side) implements Runnable {
    private static final String TOPIC = "o-log";
    private static final String[] OFFSET = {"name", "committedOffset", "committedLeaderEpoch", "metadata"};

    @Override
    public void run() {
        side.given(TOPIC);
        var group = new Group(side, "o-group");
        side.note("Fetch an offset of an unknown group", group.offsets(TOPIC, false), OFFSET);
        side.note("Fetch all offsets of an unknown group", group.offsets(null, false), OFFSET);
        side.note("Describe an unknown group", group.describe(6));
        side.note("Describe an unknown group in version 5", group.describe(5), "groupState");
        side.note("Delete an unknown group", group.delete());
        side.note("Delete an offset of an unknown group", delete(group, TOPIC));
        side.note("Commit as a member of an unknown group", group.commit(TOPIC, "m", 1, _ -> {}));

        commit("with metadata", group, offset -> offset.setCommittedOffset(0).setCommittedMetadata("caf\u00e9"));
        commit("past the end", group, offset -> offset.setCommittedOffset(9).setCommittedLeaderEpoch(0));
        commit("backwards", group, offset -> offset.setCommittedOffset(4).setCommittedMetadata(null));
        commit("with too much metadata", group, offset -> offset.setCommittedMetadata("m".repeat(4_097)));
        commit("to an unknown partition", group, offset -> offset.setPartitionIndex(7));
        side.note("Commit to an unknown topic", group.commit("o-x", "", -1, _ -> {}));
        side.note("Commit as an unknown member", group.commit(TOPIC, "m", 1, _ -> {}));
        side.note("Fetch an offset of an unknown topic", group.offsets("o-x", false), OFFSET);
        side.note("Describe a group that has only offsets", group.describe(6), "groupState", "protocolType");

        side.note("Delete an offset of an unknown topic", delete(group, "o-x"));
        group.commit(side.given("o-other"), "", -1, offset -> offset.setCommittedOffset(1));
        side.note("Delete an offset", delete(group, TOPIC));
        side.note("Fetch the offsets that are left", group.offsets(null, false), OFFSET);
        side.note("Delete a group", group.delete());
        side.note("Fetch the offsets of a deleted group", group.offsets(null, false), OFFSET);
        side.note("Commit a negative offset", group.commit(TOPIC, "", -1, offset -> offset.setCommittedOffset(-1)));
    }

    private void commit(String how, Group group, Consumer<OffsetCommitRequestPartition> offset) {
        side.note("Commit " + how, group.commit(TOPIC, "", -1, offset));
        side.note("Fetch after a commit " + how, group.offsets(null, false), OFFSET);
    }

    private static Reply delete(Group group, String topic) {
        var request = new OffsetDeleteRequestData().setGroupId(group.id());
        request.topics()
                .add(new OffsetDeleteRequestTopic()
                        .setName(topic)
                        .setPartitions(List.of(new OffsetDeleteRequestPartition())));
        return group.ask(0, request);
    }
}
