package io.millrace.tests.ecosystem.comparison;

import static io.millrace.tests.ecosystem.comparison.Partition.COMMITTED;
import static io.millrace.tests.ecosystem.comparison.Partition.LATEST;
import static io.millrace.tests.ecosystem.comparison.Partition.UNCOMMITTED;

import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Commits, aborts and fences transactions, without and with an epoch for each. */
record TransactionScript(Side side) implements Runnable {
    private static final int TIMEOUT_MS = 120_000;

    // After an old record, Kafka would put the marker in a new segment, at which a fetch stops.
    private static final long NOW_MS = System.currentTimeMillis();

    @Override
    public void run() {
        side.note("Start a producer with an empty transactional id", init("", TIMEOUT_MS));
        side.note("Start a producer without a timeout", init("x-none", 0));
        side.note("Start a producer with a timeout of a week", init("x-none", 604_800_000));
        side.note("End a transaction of an unknown id", new Producer(side, "x-none", 1, (short) 0).end(4, true));
        side.note("Describe an unknown transactional id", describe("x-none"));
        withOneEpoch(new Partition(side, side.given("x-old", "retention.ms=-1"), 0), new Group(side, "x-old"));
        withAnEpochEach(new Partition(side, side.given("x-new", "retention.ms=-1"), 0), new Group(side, "x-new"));
        timingOut("x-late-old", "", false);
        timingOut("x-late-new", ", with an epoch each", true);
    }

    private void withOneEpoch(Partition log, Group group) {
        Producer producer =
                Producer.of(side, "x-old", side.note("Start a producer", init("x-old", TIMEOUT_MS), "producerEpoch"));
        side.note("Commit no transaction", producer.end(4, true));
        side.note("Write to a partition that was not added", producer.write(11, log, 0));
        side.note("Add an unknown topic", producer.add("x-x"));
        side.note(
                "Add a partition with another producer id",
                new Producer(side, "x-old", producer.id + 99, producer.epoch).add(log.topic()));
        side.note("Add a partition", producer.add(log.topic()));
        side.note("Write in a transaction", producer.write(11, log, 0), "baseOffset");
        var marker = MemoryRecords.withEndTransactionMarker(
                producer.id, producer.epoch, new EndTransactionMarker(ControlRecordType.COMMIT, 0));
        side.note("Write a marker", log.produce(11, marker, request -> request.setTransactionalId("x-old")));
        side.note("Add a group", producer.add(group));
        side.note("Add an offset", producer.commit(4, group, log.topic(), 7));
        side.note("Describe an open transaction", describe("x-old"), "transactionState", "transactionTimeoutMs");
        side.note("Fetch an open transaction", log.fetch(0, COMMITTED));
        side.note("Fetch an open transaction uncommitted", log.fetch(0, UNCOMMITTED));
        side.note("Find the stable offset", log.offset(LATEST, COMMITTED), "offset");
        side.note("Fetch a pending offset", group.offsets(log.topic(), false), "committedOffset");
        side.note("Fetch a pending offset, if stable", group.offsets(log.topic(), true));
        side.note("Commit a transaction", producer.end(4, true));
        side.note("Commit it again", producer.end(4, true));
        side.note("Abort what is committed", producer.end(4, false));
        outcome("a commit", log, 2, group);

        producer.add(log.topic());
        producer.write(11, log, 1);
        producer.add(group);
        producer.commit(4, group, log.topic(), 8);
        side.note("Abort a transaction", producer.end(4, false));
        side.note("Commit what is aborted", producer.end(4, true));
        outcome("an abort", log, 4, group);

        producer.add(log.topic());
        producer.write(11, log, 2);
        side.note("Take over an open transaction", init("x-old", TIMEOUT_MS));
        outcome("a take-over", log, 6, group);
        side.note("Write when fenced", producer.write(11, log, 3));
        side.note("Add a partition when fenced", producer.add(log.topic()));
        side.note("Add a group when fenced", producer.add(group));
        side.note("Commit when fenced", producer.end(4, true));
        side.note("Commit when fenced, in the oldest version", producer.end(0, true));
    }

    private void withAnEpochEach(Partition log, Group group) {
        Producer first = Producer.of(side, "x-new", init("x-new", TIMEOUT_MS));
        side.note("Write without adding the partition", first.write(12, log, 0), "baseOffset");
        side.note("Add an offset without adding the group", first.commit(5, group, log.topic(), 7));
        Producer second =
                Producer.of(side, "x-new", side.note("Commit for a new epoch", first.end(5, true), "producerEpoch"));
        side.note("Commit for that epoch again", first.end(5, true), "producerEpoch");
        outcome("a commit with its own epoch", log, 2, group);
        side.note("Write late to the committed transaction", first.write(12, log, 1));
        side.note("Write in the new epoch", second.write(12, log, 0), "baseOffset");
        Producer third =
                Producer.of(side, "x-new", side.note("Abort for a new epoch", second.end(5, false), "producerEpoch"));
        outcome("an abort with its own epoch", log, 4, group);
        side.note("Abort an empty transaction", third.end(5, false), "producerEpoch");
        init("x-new", TIMEOUT_MS);
        side.note("Write when fenced, with an epoch each", third.write(12, log, 0));
        side.note("Commit when fenced, with an epoch each", third.end(5, true));
        side.note(
                "Commit an empty transaction, with an epoch each",
                Producer.of(side, "x-new", init("x-new", TIMEOUT_MS)).end(5, true));
    }

    /** Kafka Streams goes on after a timeout only if it is told that it was fenced. */
    private void timingOut(String name, String style, boolean hasAnEpochEach) {
        var log = new Partition(side, side.given(name), 0);
        int newer = hasAnEpochEach ? 1 : 0;
        Producer producer = Producer.of(side, name, init(name, 500));
        if (!hasAnEpochEach) {
            producer.add(name);
        }
        producer.write(11 + newer, log, 0);
        Side.until(
                () -> describe(name),
                reply -> reply.get("transactionState").asText().equals("CompleteAbort"));
        side.note("Write after a timeout" + style, producer.write(11 + newer, log, 1));
        side.note(
                "Write elsewhere after a timeout" + style,
                producer.write(11 + newer, new Partition(side, "x-new", 0), 0));
        side.note("Add an offset after a timeout" + style, producer.commit(4 + newer, new Group(side, name), name, 1));
        side.note("Add a partition after a timeout" + style, producer.add(name));
        side.note("Commit after a timeout" + style, producer.end(4 + newer, true));
        side.note("Abort after a timeout" + style, producer.end(4 + newer, false));
    }

    /** Both clusters answer the producer before its markers are written. */
    private void outcome(String of, Partition log, long end, Group group) {
        Side.until(
                () -> log.offset(LATEST, COMMITTED),
                reply -> reply.get("offset").asLong() >= end);
        side.note("Fetch after " + of, log.fetch(0, COMMITTED));
        side.note(
                "Fetch the offset after " + of,
                Side.until(
                        () -> group.offsets(log.topic(), true),
                        reply -> reply.errors().isEmpty()),
                "committedOffset");
    }

    private Reply init(String name, int timeoutMs) {
        return side.askTransaction(
                name,
                5,
                new InitProducerIdRequestData().setTransactionalId(name).setTransactionTimeoutMs(timeoutMs));
    }

    private Reply describe(String name) {
        return side.askTransaction(name, 0, new DescribeTransactionsRequestData().setTransactionalIds(List.of(name)));
    }

    private record Producer(Side side, String name, long id, short epoch) {
        static Producer of(Side side, String name, Reply reply) {
            return new Producer(
                    side,
                    name,
                    reply.get("producerId").asLong(),
                    reply.get("producerEpoch").shortValue());
        }

        Reply add(String topic) {
            var request = new AddPartitionsToTxnRequestData()
                    .setV3AndBelowTransactionalId(name)
                    .setV3AndBelowProducerId(id)
                    .setV3AndBelowProducerEpoch(epoch);
            request.v3AndBelowTopics()
                    .add(new AddPartitionsToTxnTopic().setName(topic).setPartitions(List.of(0)));
            return side.askTransaction(name, 3, request);
        }

        Reply add(Group group) {
            return side.askTransaction(
                    name,
                    4,
                    new AddOffsetsToTxnRequestData()
                            .setTransactionalId(name)
                            .setProducerId(id)
                            .setProducerEpoch(epoch)
                            .setGroupId(group.id()));
        }

        Reply write(int version, Partition log, int sequence) {
            var records = MemoryRecords.withTransactionalRecords(
                    Compression.NONE, id, epoch, sequence, Partition.record(NOW_MS, "s" + sequence));
            return log.produce(version, records, request -> request.setTransactionalId(name));
        }

        Reply commit(int version, Group group, String topic, long offset) {
            var partitions = List.of(new TxnOffsetCommitRequestPartition().setCommittedOffset(offset));
            return group.ask(
                    version,
                    new TxnOffsetCommitRequestData()
                            .setTransactionalId(name)
                            .setProducerId(id)
                            .setProducerEpoch(epoch)
                            .setGroupId(group.id())
                            .setTopics(List.of(new TxnOffsetCommitRequestTopic()
                                    .setName(topic)
                                    .setPartitions(partitions))));
        }

        Reply end(int version, boolean commit) {
            return side.askTransaction(
                    name,
                    version,
                    new EndTxnRequestData()
                            .setTransactionalId(name)
                            .setProducerId(id)
                            .setProducerEpoch(epoch)
                            .setCommitted(commit));
        }
    }
}
