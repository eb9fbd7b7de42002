package io.millrace.tests.ecosystem.comparison;

import static io.millrace.tests.ecosystem.comparison.Partition.UNCOMMITTED;
import static io.millrace.tests.ecosystem.comparison.Partition.record;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Writes, reads and deletes records, and looks up offsets. */
record RecordScript(Side side) implements Runnable {
    @Override
    public void run() {
        var log = new Partition(side, side.given("r-log", "retention.ms=-1"), 0);
        side.note("Fetch from an empty partition", log.fetch(0, UNCOMMITTED));
        side.note("Find the latest time in an empty partition", log.offset(-3, UNCOMMITTED), "offset", "timestamp");
        side.note("Produce", log.produce(plain(record(100, "a"), record(300, "b"))), "baseOffset", "logAppendTimeMs");
        side.note(
                "Produce with gzip",
                log.produce(MemoryRecords.withRecords(Compression.gzip().build(), record(900, "c"), record(200, "d"))),
                "baseOffset",
                "logStartOffset");
        side.note("Produce in the oldest version", log.produce(3, plain(record(400, "e")), _ -> {}), "baseOffset");
        badWrites(log);
        reads(log);
        deletions(log);
        idempotence(new Partition(side, side.given("r-once", "retention.ms=-1"), 0));
    }

    private void badWrites(Partition log) {
        MemoryRecords one = plain(record(1, "x"));
        side.note("Produce to an unknown topic", new Partition(side, "r-x", 0).produce(one));
        side.note("Produce to an unknown partition", new Partition(side, log.topic(), 7).produce(one));
        side.note("Produce to a negative partition", new Partition(side, log.topic(), -1).produce(one));
        side.note("Produce to an internal topic", new Partition(side, "__consumer_offsets", 0).produce(one));
        side.note("Produce with acks=2", log.produce(11, one, request -> request.setAcks((short) 2)));
        side.note("Produce no batch", log.produce(MemoryRecords.EMPTY));
        side.note(
                "Produce a damaged batch", log.produce(changed(one, bytes -> bytes.put(bytes.limit() - 2, (byte) 0))));
        side.note("Produce half a batch", log.produce(changed(one, bytes -> bytes.limit(bytes.limit() - 5))));
        side.note(
                "Produce a batch of the old format",
                log.produce(MemoryRecords.withRecords((byte) 1, Compression.NONE, record(1, "x"))));
        side.note("Produce a batch that is too large", log.produce(plain(record(1, "x".repeat(1_100_000)))));
        var compacted = new Partition(side, side.given("r-compact", "cleanup.policy=compact"), 0);
        side.note("Produce no key to a compacted topic", compacted.produce(plain(new SimpleRecord(1, new byte[1]))));
        side.note(
                "Produce a timestamp of next week",
                compacted.produce(plain(record(System.currentTimeMillis() + 604_800_000, "x"))));
        var stamped = new Partition(side, side.given("r-stamp", "message.timestamp.type=LogAppendTime"), 0);
        side.note(
                "Produce with the broker's time",
                stamped.produce(one).get("logAppendTimeMs").asLong() > 1);
    }

    private void reads(Partition log) {
        for (long offset : new long[] {0, 3, 5, 6, -1}) {
            side.note("Fetch from offset " + offset, log.fetch(offset, UNCOMMITTED));
        }
        side.note("Fetch one byte", log.fetch(0, UNCOMMITTED, partition -> partition.setPartitionMaxBytes(1)));
        side.note(
                "Fetch in a later epoch",
                log.fetch(0, UNCOMMITTED, partition -> partition.setCurrentLeaderEpoch(1_000)));
        side.note("Fetch from an unknown topic", new Partition(side, "r-x", 0).fetch(0, UNCOMMITTED));
        side.note("Fetch from an unknown partition", new Partition(side, log.topic(), 7).fetch(0, UNCOMMITTED));
        for (long timestamp : new long[] {-1, -2, -3, -4, -5, 0, 101, 301, 901}) {
            side.note("Find the offset for " + timestamp, log.offset(timestamp, UNCOMMITTED), "offset", "timestamp");
        }
        side.note("Find an offset of an unknown topic", new Partition(side, "r-x", 0).offset(-1, UNCOMMITTED));
        int epoch = side.metadata(log.topic()).get("leaderEpoch").asInt();
        side.note("Find the end of this epoch", endOf(log.topic(), epoch), "endOffset");
        side.note("Find the end of a later epoch", endOf(log.topic(), epoch + 9), "endOffset");
        side.note("Find the end of an epoch of an unknown topic", endOf("r-x", 0));
    }

    private void deletions(Partition log) {
        side.note("Delete records", delete(log.topic(), 3), "lowWatermark");
        side.note("Delete records that are gone", delete(log.topic(), 1), "lowWatermark");
        side.note("Delete records past the end", delete(log.topic(), 6));
        side.note("Delete records before a negative offset", delete(log.topic(), -2));
        side.note("Delete records of an unknown topic", delete("r-x", 0));
        side.note("Delete records of a compacted topic", delete("r-compact", 0));
        side.note("Fetch deleted records", log.fetch(2, UNCOMMITTED));
        side.note("Find the start after deleting", log.offset(-2, UNCOMMITTED), "offset");
        side.note("Delete all records", delete(log.topic(), -1), "lowWatermark");
    }

    private void idempotence(Partition log) {
        long id = newProducer();
        side.note("Produce sequence 0", log.produce(numbered(id, 0, 0)), "baseOffset");
        side.note("Produce sequence 1", log.produce(numbered(id, 0, 1)), "baseOffset");
        side.note("Repeat sequence 0", log.produce(numbered(id, 0, 0)), "baseOffset");
        side.note("Skip a sequence", log.produce(numbered(id, 0, 3)));
        side.note("Start an epoch above sequence 0", log.produce(numbered(id, 1, 2)));
        side.note("Start an epoch", log.produce(numbered(id, 1, 0)), "baseOffset");
        side.note("Produce in an earlier epoch", log.produce(numbered(id, 0, 2)));
        side.note("Fetch what was written once", log.fetch(0, UNCOMMITTED));
        side.note("Produce a first batch above sequence 0", log.produce(numbered(newProducer(), 0, 5)));
    }

    private long newProducer() {
        return side.ask(5, new InitProducerIdRequestData().setTransactionalId(null))
                .get("producerId")
                .asLong();
    }

    private Reply endOf(String topic, int epoch) {
        var request = new OffsetForLeaderEpochRequestData().setReplicaId(-1);
        request.topics()
                .add(new OffsetForLeaderTopic()
                        .setTopic(topic)
                        .setPartitions(List.of(new OffsetForLeaderPartition().setLeaderEpoch(epoch))));
        return side.askLeader(topic, 4, request);
    }

    private Reply delete(String topic, long before) {
        var partitions = List.of(new DeleteRecordsPartition().setOffset(before));
        return side.askLeader(
                topic,
                2,
                new DeleteRecordsRequestData()
                        .setTimeoutMs(60_000)
                        .setTopics(
                                List.of(new DeleteRecordsTopic().setName(topic).setPartitions(partitions))));
    }

    private static MemoryRecords plain(SimpleRecord... records) {
        return MemoryRecords.withRecords(Compression.NONE, records);
    }

    private static MemoryRecords numbered(long id, int epoch, int sequence) {
        return MemoryRecords.withIdempotentRecords(
                Compression.NONE, id, (short) epoch, sequence, record(1, epoch + "." + sequence));
    }

    private static MemoryRecords changed(MemoryRecords records, Consumer<ByteBuffer> change) {
        ByteBuffer copy =
                ByteBuffer.allocate(records.sizeInBytes()).put(records.buffer()).flip();
        change.accept(copy);
        return MemoryRecords.readableRecords(copy);
    }
}
