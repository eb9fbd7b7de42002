package io.millrace.broker.group.state;

import io.millrace.broker.coordination.State;
import org.pcollections.PSortedMap;
import org.pcollections.TreePMap;

/** The groups of one coordinator. It changes only by applying records, and shares structure with the image before. */
public record GroupsImage(PSortedMap<String, GroupImage> groups, long weight)
        implements State<GroupsImage, GroupRecord> {
    public static final GroupsImage EMPTY = new GroupsImage(TreePMap.empty(), 0);

    /** Returns a blank one for a group that does not exist. */
    public GroupImage group(String name) {
        GroupImage group = groups.get(name);
        return group == null ? GroupImage.blank(name) : group;
    }

    public GroupImage require(String name) {
        GroupImage group = groups.get(name);
        if (group == null) {
            throw GroupErrors.notFound(name);
        }
        return group;
    }

    @Override
    public GroupsImage apply(GroupRecord record) {
        GroupImage before = group(record.group());
        GroupImage after = before.apply(record);
        return new GroupsImage(
                after.exists() ? groups.plus(after.name(), after) : groups.minus(after.name()),
                weight + after.weight() - before.weight());
    }

    /** The newest metadata that any of the groups was decided by. */
    public long metadataVersion() {
        return groups.values().stream()
                .mapToLong(group -> group.head().getMetadataVersion())
                .max()
                .orElse(0);
    }
}
