package io.millrace.broker.group.state;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import io.millrace.api.Sizes;
import io.millrace.api.Text;
import io.millrace.broker.coordination.Changes;
import io.millrace.controller.image.PartitionId;
import io.millrace.internal.v1.GroupHead;
import io.millrace.internal.v1.StoredOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.UnaryOperator;

/** The changes to groups that share one write. */
public final class Draft implements Changes<GroupRecord> {
    private static final int LARGE_BYTES = 1 << 20;
    private static final int HUGE_BYTES = 8 << 20;
    private static final int MANY_GROUPS = 16;

    public final Catalog catalog;
    public final long nowMs;
    public final long steadyMs;

    private final long roomBytes;
    private final long limitBytes;
    private final long weightBefore;
    private final Map<ByteString, GroupRecord> records = new LinkedHashMap<>();
    private final SortedMap<String, Change> unsettled = new TreeMap<>();
    private final SortedMap<String, SortedSet<PartitionId>> stirred = new TreeMap<>();
    private GroupsImage image;
    private int puts;
    private long bytes;

    /** What a group's assignment has to follow. Each includes those before it. */
    public enum Change {
        PROGRESS,
        MEMBERS,
        SETTINGS
    }

    /** {@code roomBytes} is what is left of the {@code limitBytes} that the broker's groups may weigh. */
    public Draft(GroupsImage image, Catalog catalog, long nowMs, long steadyMs, long roomBytes, long limitBytes) {
        this.image = image;
        this.catalog = catalog;
        this.nowMs = nowMs;
        this.steadyMs = steadyMs;
        this.roomBytes = roomBytes;
        this.limitBytes = limitBytes;
        weightBefore = image.weight();
    }

    /** What is committed, with the records so far. */
    public GroupsImage image() {
        return image;
    }

    public GroupImage group(String name) {
        return image.group(name);
    }

    public void put(GroupRecord record) {
        MessageLite value = record.value();
        ByteString key = GroupFormat.keyOf(record);
        records.put(key, record);
        puts++;
        bytes += key.size() + (value == null ? 0 : value.getSerializedSize());
        image = image.apply(record);
        // An offset that comes from anywhere but a queue's own rules starts the partition afresh.
        if (record instanceof GroupRecord.Offset(String group, PartitionId partition, StoredOffset offset)
                && (offset == null || !offset.hasLeasedTo())) {
            new Spans(this, group).forget(partition);
        }
    }

    public void putHead(String group, UnaryOperator<GroupHead.Builder> change) {
        put(new GroupRecord.Head(
                group, change.apply(group(group).head().toBuilder()).build()));
    }

    /** Restarts the time after which an empty group expires. */
    public void markUsed(String group) {
        putHead(group, head -> head.setUsedAtMs(nowMs));
    }

    /** Has the group rebalanced once, after all the requests that share this write. */
    public void unsettle(String group, Change change) {
        unsettled.merge(group, change, (one, other) -> one.compareTo(other) > 0 ? one : other);
    }

    /**
     * Refuses what would add to a broker that holds as much as it may. Groups that exist may go on to twice the limit,
     * since a failover can bring a broker past it and their members must still be able to join.
     */
    public void requireRoom(String group) {
        if (!hasRoom(group(group))) {
            throw GroupErrors.limit(
                    group,
                    "the groups on this group's coordinator take all of their " + Sizes.format(limitBytes)
                            + "; delete some, or give the brokers more memory",
                    limitBytes);
        }
    }

    /** One group's unsettled records never take the room of all the others. */
    public boolean hasRoomForSpans(GroupImage group) {
        return hasRoom(group) && (group.queue().ledger().isEmpty() || group.weight() < limitBytes / 2);
    }

    /** Without their reasons, dead spans are small and join their neighbours. */
    boolean hasRoomForReasons(GroupImage group) {
        return bytes < HUGE_BYTES / 2 && group.weight() < limitBytes / 4;
    }

    /** Whether a request should leave further spans as they are, lest the write outgrow a batch. */
    public boolean isHuge() {
        return bytes >= HUGE_BYTES;
    }

    public void requireRoomForSpans(GroupImage group) {
        if (!hasRoomForSpans(group)) {
            throw GroupErrors.limit(
                    group.name(),
                    "group " + Text.quote(group.name()) + " has no room for more dead letters that wait; give it a"
                            + " dead-letter topic that takes them",
                    limitBytes / 2);
        }
    }

    /**
     * Has a queue dealt once, after all the requests that share this write. Returns the partitions whose offsets are
     * then brought up to date.
     */
    public Set<PartitionId> stir(String group) {
        return stirred.computeIfAbsent(group, _ -> new TreeSet<>());
    }

    public SortedMap<String, SortedSet<PartitionId>> stirred() {
        return stirred;
    }

    @Override
    public int puts() {
        return puts;
    }

    @Override
    public boolean isLarge() {
        return bytes >= LARGE_BYTES || unsettled.size() >= MANY_GROUPS;
    }

    public SortedMap<String, Change> unsettled() {
        return unsettled;
    }

    @Override
    public List<GroupRecord> records() {
        return List.copyOf(records.values());
    }

    private boolean hasRoom(GroupImage group) {
        return image.weight() - weightBefore < roomBytes + (group.exists() ? limitBytes : 0);
    }
}
