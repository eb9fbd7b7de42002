package io.millrace.broker.group.host;

import io.millrace.api.Limits;
import io.millrace.api.Sizes;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.coordination.Proof;
import io.millrace.broker.coordination.StateLog;
import io.millrace.broker.coordination.Terms;
import io.millrace.broker.group.assignment.Rebalance;
import io.millrace.broker.group.state.Draft;
import io.millrace.broker.group.state.GroupErrors;
import io.millrace.broker.group.state.GroupFormat;
import io.millrace.broker.group.state.GroupRecord;
import io.millrace.broker.group.state.GroupsImage;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One partition of {@code __consumer_offsets}, as the state of its groups. */
public final class GroupLog extends StateLog<GroupsImage, GroupRecord, Draft> {
    private final Shared shared;
    private final Listener listener;
    // In the write that is under way.
    private int rebalances;

    public interface Listener {
        /** The image has been read from the log, and requests are about to be decided. */
        void loaded();

        /** The draft's requests have been decided, and more may be added. */
        void decided(Draft draft);

        /** These records have been applied. */
        void committed(List<GroupRecord> records);
    }

    public GroupLog(Shared shared, Terms.Term term, Listener listener) {
        super(shared.loop, shared.clock, shared.environment.reader(), term, GroupsImage.EMPTY);
        this.shared = shared;
        this.listener = listener;
    }

    /** What it takes to be sure that this broker was the coordinator no longer ago than this. */
    public Proof proofWithin(long ageMs) {
        return confirmedAtMs() > shared.clock.steadyMs() - ageMs ? Proof.NONE : Proof.WRITE;
    }

    @Override
    protected @Nullable GroupRecord decode(RecordCursor stored) throws IOException {
        return GroupFormat.decode(stored, shared.clock);
    }

    @Override
    protected boolean isReady(GroupsImage loaded) {
        return loaded.metadataVersion() <= shared.catalog().image().version();
    }

    @Override
    protected void loaded() {
        listener.loaded();
    }

    @Override
    protected Draft draftOn(GroupsImage committed) {
        return shared.draftOn(committed);
    }

    @Override
    protected void settle(Draft draft) {
        rebalances = Rebalance.settle(draft);
        listener.decided(draft);
    }

    @Override
    protected RecordBatch encode(Draft draft) {
        List<GroupRecord> records = draft.records();
        RecordBatch batch = GroupFormat.encode(records, draft.nowMs);
        if (batch == null) {
            throw GroupErrors.limit(
                    records.getLast().group(),
                    "the change would store more than " + Sizes.format(Limits.MAX_BATCH_BYTES)
                            + " at once; give the group fewer partitions",
                    Limits.MAX_BATCH_BYTES);
        }
        return batch;
    }

    @Override
    protected void replaced(GroupsImage before, GroupsImage after) {
        shared.weight += after.weight() - before.weight();
    }

    @Override
    protected void committed(Draft draft) {
        List<GroupRecord> records = draft.records();
        shared.rebalances.add(rebalances);
        shared.commits.add(records.stream()
                .filter(record -> record instanceof GroupRecord.Offset && record.value() != null)
                .count());
        listener.committed(records);
    }
}
