package io.millrace.broker.sim;

import io.millrace.api.Cleanups;
import io.millrace.api.TopicNames;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.AppendResult;
import io.millrace.broker.log.Batches;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.v1.Cleanup;
import io.millrace.v1.Durability;
import io.millrace.v1.TopicSpec;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.LongStream;

/** All that anyone was ever shown or told of one partition. Whatever contradicts it ends the run. */
final class PartitionHistory {
    final String topicId;
    final String topicName;
    final int index;

    private final World world;
    // By offset, and null where nothing has been seen.
    private final List<Committed> records = new ArrayList<>();
    private final Map<String, Long> offsets = new HashMap<>();
    private final Map<String, NavigableSet<Long>> offsetsByKey = new HashMap<>();
    private final SeenTransactions transactions = new SeenTransactions();
    private final Set<String> refused = new HashSet<>();
    private final Map<Integer, String> leaders = new HashMap<>();
    private final NavigableMap<Integer, Long> latestByEpoch = new TreeMap<>();
    private final Map<String, NavigableMap<Long, Long>> acknowledgedByWriter = new HashMap<>();
    private PartitionRecord record;
    private TopicSpec spec;
    private long deletedBelow;
    private long removedBelow;

    /**
     * A record that was below a high watermark.
     *
     * @param knownInEpoch it was committed in this leader epoch at the latest
     */
    record Committed(String value, int writtenInEpoch, int knownInEpoch) {}

    PartitionHistory(World world, TopicImage topic, int index) {
        this.world = world;
        topicId = topic.id();
        topicName = topic.name();
        this.index = index;
    }

    /** The partition as the controller last committed it. */
    PartitionRecord record() {
        return record;
    }

    TopicSpec spec() {
        return spec;
    }

    boolean isInternal() {
        return TopicNames.isReserved(topicName);
    }

    boolean isFsync() {
        return spec.getDurability() == Durability.DURABILITY_FSYNC;
    }

    boolean isCompacted() {
        return Cleanups.compacts(spec);
    }

    /** Whether no later record that counts is known to have the key of the one at this offset. */
    boolean isLastOfItsKey(long offset) {
        NavigableSet<Long> alike = offsetsByKey.get(Values.keyOf(at(offset).value()));
        return alike == null || alike.tailSet(offset, false).stream().noneMatch(this::counts);
    }

    SeenTransactions.Fate fateOf(long offset) {
        return transactions.fateOf(offset);
    }

    /** Whether the record at this offset is one for read-committed readers. */
    boolean counts(long offset) {
        return fateOf(offset) == SeenTransactions.Fate.ORDINARY || fateOf(offset) == SeenTransactions.Fate.COMMITTED;
    }

    /** The first record of a transaction that has not been seen to end, or else the end. */
    long firstOpen() {
        return transactions.firstOpen(removedBelow, committedEnd());
    }

    /** A settled leader with this high watermark lets read-committed readers go up to {@code stable}. */
    void stableIs(long stable, long watermark, String leader) {
        long open = transactions.firstOpen(removedBelow, watermark);
        // A marker may lie where damage has kept everyone from looking.
        if (stable > open && LongStream.range(open, watermark).allMatch(offset -> at(offset) != null)) {
            throw violation("has last stable offset " + stable + " on " + leader + ", past the open one at " + open);
        }
    }

    long committedEnd() {
        return records.size();
    }

    Committed at(long offset) {
        return offset < records.size() ? records.get((int) offset) : null;
    }

    /** The latest start that any replica has had. */
    long removedBelow() {
        return removedBelow;
    }

    void startsAt(long offset, String replica) {
        boolean expires = spec.getCleanupList().contains(Cleanup.CLEANUP_DELETE)
                && (spec.getRetention().getBytes() > 0 || spec.getRetention().getTimeMs() < 3_600_000);
        long removable = expires ? committedEnd() : deletedBelow;
        if (offset > removable) {
            throw violation(
                    "starts at " + offset + " on " + replica + ", but only what is below " + removable + " may go");
        }
        removedBelow = Math.max(removedBelow, offset);
    }

    void deletionRequested(long belowOffset) {
        deletedBelow = Math.max(deletedBelow, belowOffset);
    }

    /** For a test that accepts a loss: the records from this offset on may now be replaced. */
    void acceptLossFrom(long offset) {
        while (records.size() > offset) {
            offsets.remove(records.removeLast().value());
        }
        offsetsByKey.clear();
        transactions.forgetFrom(offset);
        offsets.forEach(this::noteKey);
        latestByEpoch.clear();
        acknowledgedByWriter.clear();
    }

    void changed(long metadataVersion, TopicSpec newSpec, PartitionRecord next) {
        PartitionRecord before = record;
        spec = newSpec;
        record = next;
        if (next.equals(before)) {
            return;
        }
        world.trace.event(world.nowMs(), () -> "v" + metadataVersion + " " + describe());
        if (!next.getReplicasList().containsAll(next.getIsrList())
                || (next.getLeader() >= 0 && !next.getIsrList().contains(next.getLeader()))) {
            throw violation("has a leader outside its ISR, or an ISR outside its replicas");
        }
        if (before != null
                && (next.getVersion() <= before.getVersion()
                        || next.getLeaderEpoch()
                                < before.getLeaderEpoch() + (next.getLeader() == before.getLeader() ? 0 : 1))) {
            throw violation("changed without a later version or epoch than " + Trace.show(before));
        }
    }

    void ledBy(String process, int epoch) {
        String other = leaders.putIfAbsent(epoch, process);
        if (other != null && !other.equals(process)) {
            throw violation("has two leaders in epoch " + epoch + ": " + other + " and " + process);
        }
    }

    /** A settled leader would give this as the latest offset. A deposed one may lag behind, but never its successor. */
    void latestIs(long offset, int epoch, String leader) {
        Map.Entry<Integer, Long> earlier = latestByEpoch.floorEntry(epoch);
        if (earlier != null && offset < earlier.getValue()) {
            throw violation("went back from latest offset " + earlier.getValue() + " in epoch " + earlier.getKey()
                    + " to " + offset + " on " + leader + " in epoch " + epoch);
        }
        latestByEpoch.put(epoch, offset);
    }

    /** Takes batches that {@code witness} found below a high watermark of {@code epoch} or an earlier one. */
    void shown(ByteBuffer batches, int epoch, String witness) {
        for (RecordBatch batch : Batches.in(batches)) {
            if (!batch.checksumMatches()) {
                throw violation("showed " + witness + " a garbled batch at offset " + batch.baseOffset());
            }
            transactions.note(batch);
            Map<Long, String> values = Values.byOffset(batch);
            for (long offset = batch.baseOffset(); offset < batch.nextOffset(); offset++) {
                if (values.containsKey(offset)) {
                    committed(offset, new Committed(values.get(offset), batch.leaderEpoch(), epoch), witness);
                    if (!batch.isTransactional() && !counts(offset)) {
                        throw violation("showed " + witness + " offset " + offset + " as an ordinary record, but it is "
                                + fateOf(offset));
                    }
                } else {
                    removed(offset, batch.leaderEpoch(), witness);
                }
            }
        }
    }

    private void removed(long offset, int writtenInEpoch, String witness) {
        Committed known = at(offset);
        if (known == null || offset < removedBelow) {
            return;
        }
        boolean mayGo = isCompacted()
                && fateOf(offset) != SeenTransactions.Fate.OPEN
                && (!counts(offset) || !isLastOfItsKey(offset) || Values.isTombstone(known.value()));
        if (!mayGo || known.writtenInEpoch() != writtenInEpoch) {
            throw violation("showed " + witness + " offset " + offset + " as compacted away in epoch " + writtenInEpoch
                    + ", but it is " + known);
        }
    }

    private void noteKey(String value, long offset) {
        if (Values.keyOf(value) != null) {
            offsetsByKey
                    .computeIfAbsent(Values.keyOf(value), _ -> new TreeSet<>())
                    .add(offset);
        }
    }

    /** Takes the acknowledgement, with acks all, of the write that {@code writer} made as its {@code number}th. */
    void acknowledged(String writer, long number, List<String> values, AppendResult.Stored position) {
        long offset = position.baseOffset();
        if (position.nextOffset() - offset != values.size()) {
            throw violation("acknowledged " + values + " as " + position);
        }
        NavigableMap<Long, Long> order = acknowledgedByWriter.computeIfAbsent(writer, _ -> new TreeMap<>());
        Map.Entry<Long, Long> before = order.lowerEntry(number);
        Map.Entry<Long, Long> after = order.higherEntry(number);
        if ((before != null && before.getValue() > offset) || (after != null && after.getValue() < offset)) {
            throw violation("reordered " + values + " of " + writer + " to offset " + offset);
        }
        order.put(number, offset);
        for (String value : values) {
            committed(offset++, new Committed(value, position.leaderEpoch(), record.getLeaderEpoch()), writer);
        }
    }

    void notWritten(List<String> values) {
        for (String value : values) {
            refused.add(value);
            if (offsets.containsKey(value)) {
                throw violation(
                        "holds " + value + " at offset " + offsets.get(value) + ", and says it was not written");
            }
        }
    }

    private void committed(long offset, Committed seen, String witness) {
        Committed known = at(offset);
        if (known != null) {
            if (!known.value().equals(seen.value()) || known.writtenInEpoch() != seen.writtenInEpoch()) {
                throw violation(
                        "has two records at offset " + offset + ": " + known + ", and for " + witness + " " + seen);
            }
            return;
        }
        Long other = offsets.put(seen.value(), offset);
        if (other != null) {
            throw violation("holds " + seen.value() + " twice, at offsets " + other + " and " + offset);
        }
        if (refused.contains(seen.value())) {
            throw violation("holds " + seen.value() + " at offset " + offset + ", which it said was not written");
        }
        while (records.size() <= offset) {
            records.add(null);
        }
        records.set((int) offset, seen);
        noteKey(seen.value(), offset);
    }

    AssertionError violation(String what) {
        return world.violation(this + " " + what + " [" + describe() + "]");
    }

    String describe() {
        return this + " leader " + record.getLeader() + " epoch " + record.getLeaderEpoch() + " version "
                + record.getVersion() + " replicas " + record.getReplicasList() + " isr " + record.getIsrList()
                + listed(" eligible ", record.getEligibleList()) + listed(" emptied ", record.getEmptiedList())
                + listed(" target ", record.getTargetReplicasList())
                + (record.hasSuccessor() ? " successor " + record.getSuccessor() : "")
                + " min " + spec.getMinInSyncReplicas();
    }

    private static String listed(String label, List<Integer> brokers) {
        return brokers.isEmpty() ? "" : label + brokers;
    }

    @Override
    public String toString() {
        return topicName + "/" + index;
    }
}
