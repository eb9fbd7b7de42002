package io.millrace.broker.transaction;

import io.millrace.api.MillraceException;
import io.millrace.broker.coordination.Proof;
import io.millrace.broker.coordination.Terms;
import io.millrace.broker.coordination.TransactionErrors;
import io.millrace.internal.v1.Phase;
import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.TransactionCall;
import io.millrace.internal.v1.TransactionListing;
import io.millrace.internal.v1.TransactionRecord;
import io.millrace.internal.v1.Vote;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.ExpireTransactionResponse;
import io.millrace.v1.ListTransactionsResponse;
import io.millrace.v1.TransactionDescription;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers for the names of one partition of {@code __transaction_state}, for one term of its leader. */
final class NameCoordinator implements Terms.Holder {
    private static final long RETENTION_MS = 7 * 86_400_000L;
    private static final long SWEEP_MS = 600_000;
    private static final int MAX_SWEPT = 2_000;
    private static final int REMEMBERED_ENDS = 4_096;

    private final SharedByNames shared;
    private final Terms.Term term;
    private final NameLog log;
    private final Markers markers;
    private final Timeouts timeouts;
    // The calls that have ended a transaction and kept its epoch, whose held-up copies would end the next.
    private final SequencedSet<Long> endedBy = new LinkedHashSet<>();
    private long sweepAtMs;
    private long oldestMs;

    NameCoordinator(SharedByNames shared, Terms.Term term) {
        this.shared = shared;
        this.term = term;
        markers = new Markers(shared);
        log = new NameLog(shared, term, this::changed);
        timeouts = new Timeouts(shared, log, markers);
        // After the whole cluster has been down for long, producers get a while to return before their names expire.
        sweepAtMs = shared.clock.steadyMs() + SWEEP_MS;
    }

    static boolean isExpired(long usedAtMs, long nowMs) {
        return nowMs - usedAtMs >= RETENTION_MS;
    }

    @Override
    public Terms.Term term() {
        return term;
    }

    int unfinished() {
        return log.image().unfinished().size();
    }

    /** For how long the oldest unfinished transaction had been so at the last tick. */
    long oldestMs() {
        return oldestMs;
    }

    CompletableFuture<TransactionAnswer> answer(TransactionCall call) {
        Attempt attempt = new Attempt(call, term.partition());
        String name = attempt.name();
        return switch (call.getKindCase()) {
            // What earlier instances committed is visible before the new one looks where to go on.
            case START ->
                run(attempt).thenCompose(answer -> markers.written(name).thenApply(_ -> answer));
            // Waiting first spares the write that would only find that it has to wait.
            case ENLIST -> markers.written(name).thenCompose(_ -> run(attempt));
            case END -> end(attempt).thenApply(answer -> noteEnd(call, answer));
            default -> run(attempt);
        };
    }

    @Override
    public void tick() {
        log.tick();
        if (!log.isCurrent()) {
            return;
        }
        oldestMs = timeouts.tick();
        if (shared.clock.steadyMs() >= sweepAtMs) {
            sweepAtMs = shared.clock.steadyMs() + SWEEP_MS;
            var _ = log.submit(Proof.NONE, this::sweep);
        }
    }

    @Override
    public void close() {
        log.close();
        markers.close();
    }

    private void changed(String name) {
        markers.follow(name, log.image().transactions().get(name));
    }

    private CompletableFuture<TransactionAnswer> end(Attempt attempt) {
        TransactionRecord record = log.image().transactions().get(attempt.name());
        return record != null
                        && attempt.call().getEnd().getCommit()
                        && TransactionRules.isCurrent(record, attempt.transaction())
                        && TransactionRules.needsVotes(record, attempt)
                ? vote(attempt, record)
                : run(attempt);
    }

    private TransactionAnswer noteEnd(TransactionCall call, TransactionAnswer answer) {
        if (call.getEnd().getKeepsEpoch() && endedBy.add(call.getId()) && endedBy.size() > REMEMBERED_ENDS) {
            endedBy.removeFirst();
        }
        return answer;
    }

    /** What a writer acts on needs a write, or a deposed coordinator could refuse what its successor has given out. */
    private CompletableFuture<TransactionAnswer> run(Attempt attempt) {
        TransactionCall call = attempt.call();
        Proof proof = call.hasList() || call.hasDescribe() || call.hasCompleteCall() ? Proof.NONE : Proof.WRITE;
        return log.submit(proof, draft -> decide(draft, attempt)).thenCompose(step -> switch (step) {
            case Step.Answer(TransactionAnswer answer) -> CompletableFuture.completedFuture(answer);
            case Step.AwaitMarkers _ -> markers.written(attempt.name()).thenCompose(_ -> run(attempt));
            case Step.FetchId _ ->
                shared.participation.freshId().thenComposeAsync(id -> run(attempt.withFreshId(id)), shared.loop);
            case Step.CollectVotes(TransactionRecord record) -> vote(attempt, record);
        });
    }

    private Step decide(NameDraft draft, Attempt attempt) {
        TransactionCall call = attempt.call();
        String name = attempt.name();
        TransactionAnswer.Builder answer = TransactionAnswer.newBuilder();
        return switch (call.getKindCase()) {
            case START -> TransactionRules.start(draft, attempt, find(draft, name));
            case ENLIST -> Enlistments.enlist(draft, attempt, require(draft, name));
            case END ->
                endedBy.contains(call.getId())
                        ? Step.of(answer.setNext(attempt.transaction()))
                        : TransactionRules.end(draft, attempt, require(draft, name));
            case INQUIRE -> {
                String owner =
                        draft.image().namesById().get(attempt.transaction().getProducerId());
                TransactionRecord record = owner == null ? null : find(draft, owner);
                yield Step.of(
                        answer.setFate(TransactionRules.fateOf(attempt.transaction(), record, call.getInquire())));
            }
            case DESCRIBE -> Step.of(answer.setDescribed(describe(draft, name)));
            case LIST -> Step.of(answer.setListed(list(draft, call.getList())));
            case EXPIRE -> {
                boolean aborted = TransactionRules.expire(draft, name, require(draft, name));
                yield Step.of(answer.setExpired(ExpireTransactionResponse.newBuilder()
                        .setAborted(aborted)
                        .setDescription(describe(draft, name))));
            }
            case BEGIN_CALL -> NamedCallRules.begin(draft, attempt);
            case COMPLETE_CALL -> NamedCallRules.complete(draft, attempt);
            case DESCRIBE_PRODUCER -> NamedCallRules.describe(draft, name);
            case KIND_NOT_SET ->
                throw new MillraceException(
                        ErrorReason.ERROR_REASON_NOT_SUPPORTED, "the coordinator does not know this kind of request");
        };
    }

    /** A plain caller may commit after a Produce that failed or is still under way, so the partitions are asked. */
    private CompletableFuture<TransactionAnswer> vote(Attempt attempt, TransactionRecord record) {
        Vote.Builder vote =
                Vote.newBuilder().setProducerId(record.getProducerId()).setProducerEpoch(record.getProducerEpoch());
        List<CompletableFuture<Boolean>> votes = record.getPartitionsList().stream()
                .filter(partition -> partition.getReserved() > 0)
                .map(partition -> shared.participation.vote(
                        partition, vote.setNextSequence(partition.getReserved()).build()))
                .toList();
        return CompletableFuture.allOf(votes.toArray(CompletableFuture[]::new))
                .thenComposeAsync(
                        _ -> votes.stream().allMatch(CompletableFuture::join)
                                ? run(attempt.withConfirmed(record.getPartitionsList()))
                                : log.submit(Proof.NONE, draft -> abort(draft, attempt))
                                        .thenCompose(_ -> run(attempt)),
                        shared.loop);
    }

    private boolean abort(NameDraft draft, Attempt attempt) {
        TransactionRecord record = require(draft, attempt.name());
        return TransactionRules.isCurrent(record, attempt.transaction())
                && TransactionRules.expire(draft, attempt.name(), record);
    }

    private TransactionDescription.Builder describe(NameDraft draft, String name) {
        return TransactionDescriptions.describe(
                name, require(draft, name), shared.replicas.state().image());
    }

    private ListTransactionsResponse.Builder list(NameDraft draft, TransactionListing listing) {
        NamesImage image = draft.image();
        ListTransactionsResponse.Builder page = ListTransactionsResponse.newBuilder();
        for (String name : listing.getOnlyUnfinished()
                ? image.unfinished().tailSet(listing.getAfter(), false)
                : image.transactions().tailMap(listing.getAfter(), false).keySet()) {
            if (page.getTransactionsCount() == listing.getCount()) {
                break;
            }
            TransactionRecord record = require(draft, name);
            if (!listing.getOnlyUnfinished() || record.getPhase() != Phase.PHASE_UNSPECIFIED) {
                page.addTransactions(TransactionDescriptions.summary(name, record));
            }
        }
        return page;
    }

    private boolean sweep(NameDraft draft) {
        NamesImage image = draft.image();
        List<NameRecord> expired = Stream.<NameRecord>concat(
                        image.transactions().entrySet().stream()
                                .filter(entry -> entry.getValue().getPhase() == Phase.PHASE_UNSPECIFIED
                                        && isExpired(entry.getValue().getUsedAtMs(), draft.nowMs))
                                .map(entry -> new NameRecord.Transactional(entry.getKey(), null)),
                        image.named().entrySet().stream()
                                .filter(entry -> isExpired(entry.getValue().getUsedAtMs(), draft.nowMs))
                                .map(entry -> new NameRecord.Named(entry.getKey(), null)))
                .limit(MAX_SWEPT)
                .toList();
        expired.forEach(draft::put);
        if (expired.size() == MAX_SWEPT) {
            sweepAtMs = shared.clock.steadyMs();
        }
        return true;
    }

    private @Nullable TransactionRecord find(NameDraft draft, String name) {
        TransactionRecord stored = draft.image().transactions().get(name);
        return stored == null ? null : markers.view(name, stored);
    }

    private TransactionRecord require(NameDraft draft, String name) {
        TransactionRecord record = find(draft, name);
        if (record == null) {
            throw TransactionErrors.notFound(name);
        }
        return record;
    }
}
