package io.millrace.broker.group;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import io.millrace.api.Sizes;
import io.millrace.broker.coordination.Changes;
import io.millrace.internal.v1.GroupHead;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/** The changes to groups that share one write. */
final class Draft implements Changes {
    private static final int LARGE_BYTES = 1 << 20;
    private static final int MANY_GROUPS = 16;

    final Catalog catalog;
    final long nowMs;

    private final long roomBytes;
    private final long limitBytes;
    private final long weightBefore;
    private final Map<ByteString, GroupRecord> records = new LinkedHashMap<>();
    private final SortedMap<String, Change> unsettled = new TreeMap<>();
    private GroupsImage image;
    private int puts;
    private long bytes;

    /** What a group's assignment has to follow. Each includes those before it. */
    enum Change {
        PROGRESS,
        MEMBERS,
        SETTINGS
    }

    /** {@code roomBytes} is what is left of the {@code limitBytes} that the broker's groups may weigh. */
    Draft(GroupsImage image, Catalog catalog, long nowMs, long roomBytes, long limitBytes) {
        this.image = image;
        this.catalog = catalog;
        this.nowMs = nowMs;
        this.roomBytes = roomBytes;
        this.limitBytes = limitBytes;
        weightBefore = image.weight();
    }

    /** What is committed, with the records so far. */
    GroupsImage image() {
        return image;
    }

    GroupImage group(String name) {
        return image.group(name);
    }

    void put(GroupRecord record) {
        MessageLite value = record.value();
        ByteString key = GroupFormat.keyOf(record);
        records.put(key, record);
        puts++;
        bytes += key.size() + (value == null ? 0 : value.getSerializedSize());
        image = image.apply(record);
    }

    void putHead(String group, UnaryOperator<GroupHead.Builder> change) {
        put(new GroupRecord.Head(
                group, change.apply(group(group).head().toBuilder()).build()));
    }

    /** Restarts the time after which an empty group expires. */
    void markUsed(String group) {
        putHead(group, head -> head.setUsedAtMs(nowMs));
    }

    /** Has the group rebalanced once, after all the requests that share this write. */
    void unsettle(String group, Change change) {
        unsettled.merge(group, change, (one, other) -> one.compareTo(other) > 0 ? one : other);
    }

    /**
     * Refuses what would add to a broker that holds as much as it may. Groups that exist may go on to twice the limit,
     * since a failover can bring a broker past it and their members must still be able to join.
     */
    void requireRoom(String group) {
        if (image.weight() - weightBefore >= roomBytes + (group(group).exists() ? limitBytes : 0)) {
            throw GroupErrors.limit(
                    group,
                    "the groups on this group's coordinator take all of their " + Sizes.format(limitBytes)
                            + "; delete some, or give the brokers more memory",
                    limitBytes);
        }
    }

    @Override
    public int puts() {
        return puts;
    }

    @Override
    public boolean isLarge() {
        return bytes >= LARGE_BYTES || unsettled.size() >= MANY_GROUPS;
    }

    SortedMap<String, Change> unsettled() {
        return unsettled;
    }

    List<GroupRecord> records() {
        return List.copyOf(records.values());
    }
}
