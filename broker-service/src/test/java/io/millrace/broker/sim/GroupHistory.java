package io.millrace.broker.sim;

import io.millrace.v1.AssignedPartition;
import io.millrace.v1.Committed;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.Delivery;
import io.millrace.v1.Record;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** All that the members of one group, which is never reset, were sent and did. Whatever breaks a promise ends the run. */
final class GroupHistory {
    final String name;
    final List<PartitionHistory> partitions;

    private final World world;
    private final Map<PartitionHistory, Account> accounts = new LinkedHashMap<>();

    private static final class Account {
        final Map<Long, SimulatedConsume> owners = new HashMap<>();
        final Map<Long, Long> positions = new HashMap<>();
        // Offsets that a member has finished with, or was told are gone.
        final BitSet done = new BitSet();
        long latestEpoch;
        long confirmed = -1;
    }

    GroupHistory(World world, String name, List<PartitionHistory> partitions) {
        this.world = world;
        this.name = name;
        this.partitions = partitions;
        partitions.forEach(partition -> accounts.put(partition, new Account()));
    }

    PartitionHistory find(String topic, int index) {
        return partitions.stream()
                .filter(partition -> partition.topicName.equals(topic) && partition.index == index)
                .findFirst()
                .orElseThrow();
    }

    /** The highest offset that anyone has been told is committed, or -1. */
    long confirmed(PartitionHistory partition) {
        return accounts.get(partition).confirmed;
    }

    void sent(SimulatedConsume to, ConsumeResponse response) {
        switch (response.getKindCase()) {
            case ASSIGNMENT -> response.getAssignment().getPartitionsList().forEach(each -> assigned(to, each));
            case DELIVERY -> delivered(to, response.getDelivery());
            case COMMITTED -> {
                Committed commit = response.getCommitted();
                committed(find(commit.getTopic(), commit.getPartition()), commit.getNextOffset());
            }
            default -> {}
        }
    }

    void handled(Delivery delivery, long offset) {
        accounts.get(find(delivery.getTopic(), delivery.getPartition())).done.set((int) offset);
    }

    /** Takes an offset that a coordinator has shown to be stored. */
    void committed(PartitionHistory partition, long offset) {
        Account account = accounts.get(partition);
        int skipped = account.done.nextClearBit(0);
        while (skipped < offset && mayBeGone(partition, skipped)) {
            account.done.set(skipped);
            skipped = account.done.nextClearBit(skipped);
        }
        if (skipped < offset && account.positions.isEmpty() && offset <= partition.removedBelow()) {
            account.done.set(0, (int) offset);
        } else if (skipped < offset) {
            throw violation(partition, "committed " + offset + " though nobody has handled offset " + skipped);
        }
        account.confirmed = Math.max(account.confirmed, offset);
    }

    private void assigned(SimulatedConsume to, AssignedPartition assigned) {
        PartitionHistory partition = find(assigned.getTopic(), assigned.getPartition());
        Account account = accounts.get(partition);
        SimulatedConsume other = account.owners.putIfAbsent(assigned.getEpoch(), to);
        if (other != null && other != to) {
            throw violation(partition, "has two owners in epoch " + assigned.getEpoch());
        }
        // A broker that has been cut off can still pass on what its coordinator said before.
        if (other == null && assigned.getEpoch() > account.latestEpoch) {
            if (assigned.getOffset() < account.confirmed) {
                throw violation(partition, "went back from " + account.confirmed + " to " + assigned.getOffset());
            }
            committed(partition, assigned.getOffset());
            account.latestEpoch = assigned.getEpoch();
        }
        account.positions.putIfAbsent(assigned.getEpoch(), assigned.getOffset());
    }

    private void delivered(SimulatedConsume to, Delivery delivery) {
        PartitionHistory partition = find(delivery.getTopic(), delivery.getPartition());
        Account account = accounts.get(partition);
        if (account.owners.get(delivery.getEpoch()) != to
                || (delivery.getEpoch() < account.latestEpoch && !to.isAbandoned())) {
            throw violation(
                    partition,
                    "has two owners: " + to.join.getClientId() + " is sent records in epoch " + delivery.getEpoch()
                            + ", and epoch " + account.latestEpoch + " has begun");
        }
        long from = account.positions.put(delivery.getEpoch(), delivery.getNextOffset());
        if (delivery.hasSkip()) {
            if (delivery.getNextOffset() < from || delivery.getNextOffset() > partition.removedBelow()) {
                throw violation(
                        partition, "jumps from " + from + " over records that are there: " + delivery.getSkip());
            }
            account.done.set((int) from, (int) delivery.getNextOffset());
            return;
        }
        Iterator<Record> records = delivery.getRecordsList().iterator();
        Record next = records.next();
        for (long offset = from; offset < delivery.getNextOffset(); offset++) {
            String value = partition.at(offset).value();
            if (next != null && next.getOffset() == offset) {
                if (next.hasValue() && !next.getValue().toStringUtf8().equals(value)) {
                    throw violation(partition, "is sent " + next.getValue() + " in place of " + value);
                }
                next = records.hasNext() ? records.next() : null;
            } else if (!mayBeGone(partition, offset)) {
                throw violation(partition, "is not sent offset " + offset);
            }
        }
        if (next != null) {
            throw violation(partition, "is sent offset " + next.getOffset() + " again, at position " + from);
        }
    }

    private static boolean mayBeGone(PartitionHistory partition, long offset) {
        return partition.isCompacted()
                && (!partition.isLastOfItsKey(offset)
                        || Values.isTombstone(partition.at(offset).value()));
    }

    AssertionError violation(PartitionHistory partition, String what) {
        return world.violation("group " + name + " in " + partition + " " + what);
    }
}
