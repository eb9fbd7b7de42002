package io.millrace.broker.transaction;

import io.millrace.api.Limits;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.coordination.StateLog;
import io.millrace.broker.coordination.StateRecords;
import io.millrace.broker.coordination.Terms;
import io.millrace.broker.coordination.TransactionErrors;
import java.io.IOException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One partition of {@code __transaction_state}, as the state of its names. */
final class NameLog extends StateLog<NamesImage, NameRecord, NameDraft> {
    private final SharedByNames shared;
    private final Consumer<String> changed;

    /** {@code changed} hears of each name whose transaction has been written, or was found unfinished. */
    NameLog(SharedByNames shared, Terms.Term term, Consumer<String> changed) {
        super(shared.loop, shared.clock, shared.reader, term, NamesImage.EMPTY);
        this.shared = shared;
        this.changed = changed;
    }

    @Override
    protected @Nullable NameRecord decode(RecordCursor stored) throws IOException {
        return NameRecord.decode(stored);
    }

    @Override
    protected boolean isReady(NamesImage loaded) {
        return true;
    }

    @Override
    protected void loaded() {
        image().unfinished().forEach(changed);
    }

    @Override
    protected NameDraft draftOn(NamesImage committed) {
        return new NameDraft(committed, shared.clock.wallMs(), shared.memoryBytes - shared.weight, shared.memoryBytes);
    }

    @Override
    protected RecordBatch encode(NameDraft draft) {
        RecordBatch batch = StateRecords.encode(draft.records(), NameRecord::key, NameRecord::value, draft.nowMs);
        if (batch == null) {
            throw TransactionErrors.limit("the call spans too many partitions; split it", Limits.MAX_BATCH_BYTES);
        }
        return batch;
    }

    @Override
    protected void replaced(NamesImage before, NamesImage after) {
        shared.weight += after.weight() - before.weight();
    }

    @Override
    protected void committed(NameDraft draft) {
        for (NameRecord record : draft.records()) {
            if (record instanceof NameRecord.Transactional) {
                changed.accept(record.name());
            }
        }
    }
}
