package io.millrace.broker.group.queue;

import io.millrace.api.Text;
import io.millrace.broker.group.host.DeadLetterPost;
import io.millrace.broker.group.state.Draft;
import io.millrace.broker.group.state.GroupErrors;
import io.millrace.broker.group.state.GroupImage;
import io.millrace.broker.group.state.GroupRecord;
import io.millrace.broker.group.state.Shelf;
import io.millrace.broker.group.state.Span;
import io.millrace.broker.group.state.Spans;
import io.millrace.controller.image.PartitionId;
import io.millrace.internal.v1.QueueHead;
import io.millrace.internal.v1.QueueMarks;
import io.millrace.internal.v1.StoredOffset;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.GroupMode;
import io.millrace.v1.OffsetRange;
import io.millrace.v1.PartitionOffsets;
import io.millrace.v1.RedriveGroupRequest;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.function.Predicate;

/** Decides what happens to a queue's records other than through its workers. */
public final class QueueChanges {
    private QueueChanges() {}

    public static void requireModeFits(GroupImage group, GroupMode wanted) {
        if (changesMode(group, wanted) && !group.isEmpty()) {
            throw GroupErrors.notEmpty(group, "stop them before its mode changes")
                    .with("field", "mode");
        }
        if (changesMode(group, wanted) && !group.pendingPartitions().isEmpty()) {
            throw GroupErrors.of(
                            ErrorReason.ERROR_REASON_GROUP_NOT_EMPTY,
                            group.name(),
                            "a transaction may yet move the offsets of group " + Text.quote(group.name())
                                    + "; change its mode once that has ended")
                    .with("field", "mode");
        }
    }

    /** Takes away the one that a member's Join named, which counts where the spec names none. */
    public static void dropDeadLetterTopic(Draft draft, String name) {
        QueueHead head = draft.group(name).queue().head();
        if (!head.getDeadLetterTopic().isEmpty()) {
            draft.put(new GroupRecord.Queue(
                    name,
                    head.toBuilder()
                            .clearDeadLetterTopic()
                            .clearDeadLetterSources()
                            .build()));
            draft.unsettle(name, Draft.Change.SETTINGS);
        }
    }

    /** The mode outlasts the spec that set it. An ordered group goes on from the first record that is not settled. */
    public static void setMode(Draft draft, GroupImage before, GroupMode wanted) {
        if (!changesMode(before, wanted)) {
            return;
        }
        String name = before.name();
        boolean isQueue = wanted == GroupMode.GROUP_MODE_QUEUE;
        draft.put(new GroupRecord.Queue(
                name, before.queue().head().toBuilder().setIsQueue(isQueue).build()));
        if (isQueue) {
            return;
        }
        Spans spans = new Spans(draft, name);
        before.offsets()
                .forEach((partition, offset) -> draft.put(new GroupRecord.Offset(
                        name,
                        partition,
                        offset.toBuilder().clearLeasedTo().clearWitness().build())));
        // What is left was redriven, and a later redrive offers it again.
        for (Span span : spans.ledger().live().spans().values()) {
            spans.cut(span);
            spans.mark(span.partition(), marks -> marks.setRedriveNext(Math.min(marks.getRedriveNext(), span.first())));
        }
        for (PartitionId partition : spans.group().queue().redrives()) {
            spans.mark(partition, marks -> marks.setRedriveEnd(marks.getRedriveNext()));
        }
    }

    /** Drops all that is about the partitions. */
    public static void erase(Draft draft, GroupImage group, Predicate<PartitionId> partitions) {
        group.queue().ledger().bySlot().values().stream()
                .filter(span -> partitions.test(span.partition()))
                .forEach(span -> draft.put(new GroupRecord.Slot(group.name(), span.slot(), null)));
        group.queue().marks().keySet().stream()
                .filter(partitions)
                .forEach(partition -> draft.put(new GroupRecord.Marks(group.name(), partition, null)));
    }

    /** The log has lost its records from {@code offset} on, so what is there now is new to the group. */
    static void rewind(Draft draft, String name, PartitionId partition, long offset) {
        Spans spans = new Spans(draft, name);
        StoredOffset stored = spans.group().offsets().get(partition);
        if (stored == null || !spans.group().isQueue() || spans.group().leasedTo(partition) <= offset) {
            return;
        }
        for (Shelf shelf : List.of(spans.ledger().live(), spans.ledger().dead())) {
            shelf.overlapping(partition, offset, Long.MAX_VALUE)
                    .forEach(span -> spans.cut(span, offset, Long.MAX_VALUE));
        }
        StoredOffset.Builder back = stored.toBuilder()
                .setOffset(Math.min(stored.getOffset(), offset))
                .setLeasedTo(offset)
                .clearLeaderEpoch()
                .clearWitness();
        draft.put(new GroupRecord.Offset(name, partition, back.build()));
    }

    static GroupImage requireQueue(Draft draft, String name) {
        GroupImage group = draft.image().require(name);
        if (!group.isQueue()) {
            throw GroupErrors.wrongMode(
                    name,
                    GroupMode.GROUP_MODE_ORDERED,
                    "a record cannot be put back into its order, so read the dead-letter topic with a group of its own");
        }
        return group;
    }

    /**
     * Returns how many more offsets are on offer.
     *
     * @param ends of the dead-letter topic's partitions
     * @param isBeingWritten those are left to the next redrive, which finds them in the topic
     */
    static long redrive(
            Draft draft,
            RedriveGroupRequest request,
            SortedMap<PartitionId, PartitionOffsets> ends,
            Predicate<Span> isBeingWritten) {
        GroupImage group = requireQueue(draft, request.getGroup());
        Spans spans = new Spans(draft, group.name());
        int puts = draft.puts();
        long offered = 0;
        for (Map.Entry<PartitionId, PartitionOffsets> entry : ends.entrySet()) {
            QueueMarks before = group.queue().marksIn(entry.getKey());
            PartitionOffsets log = entry.getValue();
            long more = log.getLatest() - Math.max(before.getRedriveEnd(), log.getEarliest());
            offered += Math.max(0, more);
            if (more > 0 && !request.getDryRun()) {
                spans.mark(
                        entry.getKey(),
                        marks -> marks.setRedriveNext(Math.max(marks.getRedriveNext(), log.getEarliest()))
                                .setRedriveEnd(log.getLatest()));
            }
        }
        for (Span span : group.queue().ledger().dead().spans().values()) {
            // After a reset, what lies further on is about to be leased anyway.
            long end =
                    span.stored().getRedriven() ? span.next() : Math.min(span.next(), group.leasedTo(span.partition()));
            if (span.first() < end && !isBeingWritten.test(span) && !draft.isHuge()) {
                offered += end - span.first();
                if (!request.getDryRun()) {
                    spans.offer(spans.cut(span, span.first(), end)
                            .clearDeliveries()
                            .clearCause()
                            .clearReason());
                }
            }
        }
        if (draft.puts() > puts) {
            draft.stir(group.name());
            draft.putHead(
                    group.name(),
                    head -> head.setUsedAtMs(draft.nowMs)
                            .setMetadataVersion(draft.catalog.image().version()));
        }
        return offered;
    }

    /** Settles dead spans, since their records are in the dead-letter topic or nowhere. */
    static void posted(Draft draft, String name, PartitionId partition, DeadLetterPost.Outcome outcome) {
        Spans spans = new Spans(draft, name);
        int puts = draft.puts();
        for (OffsetRange range : outcome.done()) {
            spans.ledger()
                    .dead()
                    .overlapping(partition, range.getFirstOffset(), range.getNextOffset())
                    .forEach(span -> spans.cut(span, range.getFirstOffset(), range.getNextOffset()));
        }
        if (draft.puts() > puts && outcome.written() > 0) {
            spans.mark(partition, marks -> marks.setDeadLettered(marks.getDeadLettered() + outcome.written()));
        }
    }

    private static boolean changesMode(GroupImage group, GroupMode wanted) {
        return wanted != GroupMode.GROUP_MODE_UNSPECIFIED && wanted != group.mode();
    }
}
