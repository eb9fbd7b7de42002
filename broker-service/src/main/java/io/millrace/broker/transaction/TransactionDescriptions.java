package io.millrace.broker.transaction;

import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.EnlistedPartition;
import io.millrace.internal.v1.Phase;
import io.millrace.internal.v1.TransactionRecord;
import io.millrace.v1.TransactionDescription;
import io.millrace.v1.TransactionState;
import io.millrace.v1.TransactionTopic;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;

/** What people are shown of a name's transaction. */
final class TransactionDescriptions {
    private TransactionDescriptions() {}

    static TransactionDescription.Builder summary(String name, TransactionRecord record) {
        TransactionDescription.Builder description = TransactionDescription.newBuilder()
                .setTransaction(TransactionRules.current(name, record))
                .setState(stateOf(record))
                .setTimeoutMs(record.getTimeoutMs())
                .setUsedAtMs(record.getUsedAtMs())
                .setPartitionCount(record.getPartitionsCount());
        return record.getPhase() == Phase.PHASE_UNSPECIFIED
                ? description
                : description.setStartedAtMs(record.getStartedAtMs());
    }

    static TransactionDescription.Builder describe(String name, TransactionRecord record, ClusterImage cluster) {
        Map<String, SortedSet<Integer>> byTopic = new HashMap<>();
        for (EnlistedPartition partition : record.getPartitionsList()) {
            byTopic.computeIfAbsent(partition.getTopicId(), _ -> new TreeSet<>())
                    .add(partition.getPartition());
        }
        List<TransactionTopic> topics = new ArrayList<>();
        byTopic.forEach((id, partitions) -> {
            TopicImage topic = cluster.topics().get(id);
            topics.add(TransactionTopic.newBuilder()
                    .setTopic(topic == null ? "" : topic.name())
                    .setTopicId(id)
                    .addAllPartitions(partitions)
                    .build());
        });
        topics.sort(Comparator.comparing(TransactionTopic::getTopic).thenComparing(TransactionTopic::getTopicId));
        return summary(name, record).addAllTopics(topics).addAllGroups(record.getGroupsList());
    }

    private static TransactionState stateOf(TransactionRecord record) {
        if (record.getPhase() == Phase.PHASE_OPEN) {
            return TransactionState.TRANSACTION_STATE_OPEN;
        }
        if (record.getPhase() == Phase.PHASE_MARKING) {
            return History.last(record).getCommit()
                    ? TransactionState.TRANSACTION_STATE_COMMITTING
                    : TransactionState.TRANSACTION_STATE_ABORTING;
        }
        if (record.getOwnDecisions() == 0) {
            return TransactionState.TRANSACTION_STATE_EMPTY;
        }
        return History.last(record).getCommit()
                ? TransactionState.TRANSACTION_STATE_COMMITTED
                : TransactionState.TRANSACTION_STATE_ABORTED;
    }
}
