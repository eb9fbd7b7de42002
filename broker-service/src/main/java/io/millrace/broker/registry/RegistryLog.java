package io.millrace.broker.registry;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.base.Invariant;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.coordination.Proof;
import io.millrace.broker.coordination.StateLog;
import io.millrace.broker.coordination.StateRecords;
import io.millrace.broker.coordination.Terms;
import io.millrace.internal.v1.RegistryAnswer;
import io.millrace.internal.v1.RegistryCall;
import io.millrace.internal.v1.RegistryRecord;
import io.millrace.v1.ErrorReason;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Decides the registry's changes for one term of its leader. */
final class RegistryLog extends StateLog<Ledger, RegistryRecord, RegistryDraft> implements Terms.Holder {
    private final Registry.Environment environment;
    private final Terms.Term term;

    RegistryLog(Registry.Environment environment, Terms.Term term) {
        super(
                environment.loop(),
                environment.clock(),
                environment.reader(),
                term,
                new Ledger(
                        RegistryImage.EMPTY, Journal.empty(environment.random().nextLong())));
        this.environment = environment;
        this.term = term;
    }

    /** Carries a change out on a draft, or throws a {@link Refusal} before it puts anything. */
    static RegistryAnswer change(RegistryDraft draft, RegistryCall call) {
        RegistryAnswer.Builder answer = RegistryAnswer.newBuilder();
        switch (call.getKindCase()) {
            case REGISTER -> answer.setRegistered(Registrations.register(draft, call.getRegister()));
            case DELETE -> Deletions.delete(draft, call.getDelete());
            case CONFIGURE -> SettingRules.configure(draft, call.getConfigure());
            default ->
                throw new MillraceException(
                        ErrorReason.ERROR_REASON_NOT_SUPPORTED, "the registry does not know this kind of request");
        }
        return answer.build();
    }

    CompletableFuture<RegistryAnswer> answer(RegistryCall call) {
        Proof proof = call.hasSync() && !call.getSync().getProven() ? Proof.NONE : Proof.WRITE;
        return submit(call.getId(), proof, (draft, isRepeat) -> decide(draft, call, isRepeat));
    }

    /** The sender found nothing to refuse in its copy, so a refusal here means that the copy is outdated. */
    static RegistryAnswer decide(RegistryDraft draft, RegistryCall call, boolean isRepeat) {
        if (call.hasSync()) {
            return RegistryAnswer.newBuilder()
                    .setPage(draft.ledger().journal().pageFor(call.getSync()))
                    .build();
        }
        // A held-up copy of a call must not undo what has happened since.
        RegistryDraft target = isRepeat ? RegistryDraft.trialOn(draft.image()) : draft;
        int puts = target.puts();
        RegistryAnswer outdated = RegistryAnswer.newBuilder().setOutdated(true).build();
        try {
            RegistryAnswer answer = change(target, call);
            return isRepeat && target.puts() > puts ? outdated : answer;
        } catch (Refusal _) {
            Invariant.check(target.puts() == puts, "a refused change leaves no records");
            return outdated;
        }
    }

    @Override
    public Terms.Term term() {
        return term;
    }

    @Override
    protected @Nullable RegistryRecord decode(RecordCursor stored) throws IOException {
        return RegistryRecords.decode(stored);
    }

    @Override
    protected boolean isReady(Ledger loaded) {
        return true;
    }

    @Override
    protected void loaded() {}

    @Override
    protected RegistryDraft draftOn(Ledger committed) {
        return new RegistryDraft(committed, environment.memoryBytes());
    }

    @Override
    protected RecordBatch encode(RegistryDraft draft) {
        RecordBatch batch = StateRecords.encode(
                draft.records(),
                RegistryRecords::key,
                RegistryRecords::value,
                environment.clock().wallMs());
        if (batch == null) {
            throw new MillraceException(ErrorReason.ERROR_REASON_REQUEST_TOO_LARGE, "the change is too large to store")
                    .with("limit", Limits.MAX_BATCH_BYTES);
        }
        return batch;
    }

    @Override
    protected Ledger apply(Ledger before, RegistryDraft draft) {
        return draft.ledger();
    }

    @Override
    protected void replaced(Ledger before, Ledger after) {}

    @Override
    protected void committed(RegistryDraft draft) {}
}
