package io.millrace.faults.group;

import io.millrace.faults.group.Event.Assigned;
import io.millrace.faults.group.Event.Committed;
import io.millrace.faults.group.Event.Fetched;
import io.millrace.faults.group.Event.Handled;
import io.millrace.faults.group.Event.Refused;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/** Checks one partition's history in a group that was never reset, on a topic that keeps every offset from 0. */
final class GroupChecker {
    private final List<String> problems = new ArrayList<>();
    private final NavigableMap<Long, Assigned> epochs = new TreeMap<>();
    private final Map<Long, Long> nextByEpoch = new HashMap<>();
    private final NavigableMap<Long, Committed> lastCommits = new TreeMap<>();
    private final BitSet handled = new BitSet();
    /** By time, each offset that was the highest known to be committed. */
    private final NavigableMap<Integer, Long> known = new TreeMap<>(Map.of(-1, 0L));

    private final Set<String> storedMetadata = new HashSet<>();
    private final List<Refused> refusals = new ArrayList<>();

    private GroupChecker() {}

    /** Returns the broken promises, given each partition's log end once the group has come to rest. */
    static List<String> check(List<Event> history, List<Long> logEnds) {
        List<GroupChecker> partitions =
                logEnds.stream().map(_ -> new GroupChecker()).toList();
        for (int time = 0; time < history.size(); time++) {
            partitions.get(history.get(time).partition()).take(history.get(time), time);
        }
        List<String> problems = new ArrayList<>();
        for (int partition = 0; partition < logEnds.size(); partition++) {
            problems.addAll(partitions.get(partition).finish(partition, logEnds.get(partition)));
        }
        return problems;
    }

    private void take(Event event, int time) {
        switch (event) {
            case Assigned assigned -> {
                epochs.putIfAbsent(assigned.epoch(), assigned);
                nextByEpoch.putIfAbsent(assigned.epoch(), assigned.offset());
                requireOwner(event, assigned.member(), assigned.epoch());
                isCommitted(event, assigned.offset(), time);
            }
            case Handled record -> {
                requireOwner(event, record.member(), record.epoch());
                Long expected = nextByEpoch.put(record.epoch(), record.offset() + 1);
                if (expected != null && expected != record.offset()) {
                    problems.add("Out of order: " + event + " came in place of offset " + expected);
                }
                handled.set(Math.toIntExact(record.offset()));
            }
            case Committed commit -> {
                requireOwner(event, commit.member(), commit.epoch());
                Committed earlier = lastCommits.put(commit.epoch(), commit);
                if (earlier != null && earlier.offset() > commit.offset()) {
                    problems.add("Went back: " + event + " followed " + earlier);
                }
                isCommitted(event, commit.offset(), time);
            }
            case Fetched fetched -> {
                long before = Objects.requireNonNull(known.lowerEntry(fetched.askedAt()))
                        .getValue();
                if (fetched.offset() < before) {
                    problems.add("Went back: " + event + ", though " + before + " was committed before the call");
                }
                storedMetadata.add(fetched.metadata());
                isCommitted(event, fetched.offset(), time);
            }
            case Refused refused -> refusals.add(refused);
        }
    }

    private void requireOwner(Event event, String member, long epoch) {
        Assigned owner = epochs.get(epoch);
        if (owner == null) {
            problems.add("No owner: " + event + " has an epoch that nobody was given");
        } else if (!owner.member().equals(member)) {
            problems.add("Two owners: " + event + " after " + owner);
        }
    }

    private void isCommitted(Event event, long offset, int time) {
        if (offset > handled.nextClearBit(0)) {
            problems.add("Skipped: " + event + ", though nobody had handled offset " + handled.nextClearBit(0));
        }
        if (offset > known.lastEntry().getValue()) {
            known.put(time, offset);
        }
    }

    private List<String> finish(int partition, long logEnd) {
        // Whenever its confirmation arrived, a commit must have been stored before the next epoch began.
        long reached = 0;
        for (Assigned epoch : epochs.values()) {
            if (epoch.offset() < reached) {
                problems.add("Two owners, or a lost commit: " + epoch + ", though an earlier epoch reached " + reached);
            }
            Committed last = lastCommits.get(epoch.epoch());
            reached = Math.max(reached, Math.max(epoch.offset(), last == null ? 0 : last.offset()));
        }
        refusals.stream()
                .filter(refused -> storedMetadata.contains(refused.metadata()))
                .forEach(refused -> problems.add("Stored after all: " + refused));
        if (handled.nextClearBit(0) < logEnd) {
            problems.add("Skipped: nobody handled offset " + handled.nextClearBit(0) + " of partition " + partition);
        }
        return problems;
    }
}
