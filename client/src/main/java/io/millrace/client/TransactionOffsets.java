package io.millrace.client;

import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.CommittedOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The offsets of one transaction. They are sent once, with its commit, so that a copy of the call that was held up can
 * never replace later ones.
 */
final class TransactionOffsets {
    private record Place(String topic, int partition) {}

    /** The last record of each reading. A partition that was lost and came back has two, which fails the commit. */
    private final Map<GroupConsumer, Map<ReadPositions.Partition, ConsumerRecord>> consumed = new LinkedHashMap<>();

    private final Map<String, Map<Place, CommittedOffset>> explicit = new LinkedHashMap<>();

    void add(GroupConsumer consumer, List<ConsumerRecord> records) {
        for (ConsumerRecord record : records) {
            consumed.computeIfAbsent(consumer, key -> new LinkedHashMap<>()).put(record.source, record);
        }
    }

    void add(String group, Collection<CommittedOffset> offsets) {
        for (CommittedOffset offset : offsets) {
            explicit.computeIfAbsent(group, key -> new LinkedHashMap<>())
                    .put(new Place(offset.getTopic(), offset.getPartition()), offset);
        }
    }

    /** Returns what to send, and throws if a consumer no longer holds one of its partitions. */
    List<CommitOffsetsRequest> requests() {
        List<CommitOffsetsRequest> requests = new ArrayList<>();
        consumed.forEach((consumer, last) -> requests.add(consumer.commits.offsetsAfter(last.values())));
        explicit.forEach((group, offsets) -> requests.add(CommitOffsetsRequest.newBuilder()
                .setGroup(group)
                .addAllOffsets(offsets.values())
                .build()));
        return requests;
    }

    void committed() {
        consumed.forEach((consumer, last) -> consumer.commits.storedByTransaction(last.values()));
        clear();
    }

    void aborted() {
        consumed.keySet().forEach(GroupConsumer::rewind);
        clear();
    }

    /** Only the group can now tell where its members go on. */
    void leftInDoubt() {
        consumed.keySet().forEach(GroupConsumer::rejoin);
        clear();
    }

    private void clear() {
        consumed.clear();
        explicit.clear();
    }
}
