package io.millrace.tests.ecosystem.comparison;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** The requests that write and read one partition. */
record Partition(Side side, String topic, int index) {
    static final byte UNCOMMITTED = 0;
    static final byte COMMITTED = 1;
    static final long LATEST = -1;

    static SimpleRecord record(long timestamp, String value) {
        return new SimpleRecord(timestamp, "key".getBytes(UTF_8), value.getBytes(UTF_8));
    }

    Reply produce(MemoryRecords records) {
        return produce(11, records, _ -> {});
    }

    Reply produce(int version, MemoryRecords records, Consumer<ProduceRequestData> more) {
        var request = new ProduceRequestData().setAcks((short) -1).setTimeoutMs(60_000);
        request.topicData()
                .add(new TopicProduceData()
                        .setName(topic)
                        .setPartitionData(List.of(
                                new PartitionProduceData().setIndex(index).setRecords(records))));
        more.accept(request);
        return side.askLeader(topic, version, request);
    }

    /** Returns the errors, or the partition's offsets and the records. */
    String fetch(long offset, byte isolation, Consumer<FetchPartition> more) {
        var partition =
                new FetchPartition().setPartition(index).setFetchOffset(offset).setPartitionMaxBytes(1 << 20);
        more.accept(partition);
        Reply reply = side.askLeader(
                topic,
                12,
                new FetchRequestData()
                        .setIsolationLevel(isolation)
                        .setTopics(List.of(new FetchTopic().setTopic(topic).setPartitions(List.of(partition)))));
        if (!reply.errors().isEmpty()) {
            return reply.summary();
        }
        var data = ((FetchResponseData) reply.message())
                .responses()
                .getFirst()
                .partitions()
                .getFirst();
        List<String> records = new ArrayList<>();
        ((MemoryRecords) data.records())
                .batches()
                .forEach(batch -> batch.forEach(record -> records.add(record.offset() + ":"
                        + (batch.isControlBatch()
                                ? ControlRecordType.parse(record.key())
                                : UTF_8.decode(record.value()) + "@" + record.timestamp() + "/"
                                        + batch.compressionType()))));
        return reply.summary("highWatermark", "lastStableOffset", "logStartOffset", "firstOffset") + " " + records;
    }

    String fetch(long offset, byte isolation) {
        return fetch(offset, isolation, _ -> {});
    }

    Reply offset(long timestamp, byte isolation) {
        var partition = new ListOffsetsPartition().setPartitionIndex(index).setTimestamp(timestamp);
        return side.askLeader(
                topic,
                9,
                new ListOffsetsRequestData()
                        .setReplicaId(-1)
                        .setIsolationLevel(isolation)
                        .setTopics(List.of(new ListOffsetsTopic().setName(topic).setPartitions(List.of(partition)))));
    }
}
