package io.millrace.tests.ecosystem.comparison;

import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.protocol.ApiMessage;

/** The requests about one group that every protocol shares. */
record Group(Side side, String id) {
    Reply ask(int version, ApiMessage request) {
        return side.askGroup(id, version, request);
    }

    Reply commit(String topic, String member, int generation, Consumer<OffsetCommitRequestPartition> offset) {
        var partition = new OffsetCommitRequestPartition();
        offset.accept(partition);
        return ask(
                9,
                new OffsetCommitRequestData()
                        .setGroupId(id)
                        .setMemberId(member)
                        .setGenerationIdOrMemberEpoch(generation)
                        .setTopics(List.of(
                                new OffsetCommitRequestTopic().setName(topic).setPartitions(List.of(partition)))));
    }

    /** Asks for the first partition of a topic, or with null for all. */
    Reply offsets(String topic, boolean stable) {
        var group = new OffsetFetchRequestGroup()
                .setGroupId(id)
                .setTopics(
                        topic == null
                                ? null
                                : List.of(new OffsetFetchRequestTopics()
                                        .setName(topic)
                                        .setPartitionIndexes(List.of(0))));
        return ask(9, new OffsetFetchRequestData().setRequireStable(stable).setGroups(List.of(group)));
    }

    Reply describe(int version) {
        return ask(version, new DescribeGroupsRequestData().setGroups(List.of(id)));
    }

    Reply delete() {
        return ask(2, new DeleteGroupsRequestData().setGroupsNames(List.of(id)));
    }
}
