package io.millrace.broker.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.api.CoordinatedIds;
import io.millrace.internal.v1.Ending;
import io.millrace.internal.v1.InstanceStart;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.NamedCall;
import io.millrace.internal.v1.NamedProducerRecord;
import io.millrace.internal.v1.Phase;
import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.TransactionCall;
import io.millrace.internal.v1.TransactionRecord;
import io.millrace.v1.Transaction;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** The turns that a run is too short to reach, and those of Kafka's older clients. */
class TransactionRulesTest {
    private static final String NAME = "pay";

    private final NameDraft draft = new NameDraft(NamesImage.EMPTY, 1, Long.MAX_VALUE / 2, 0);
    private long ids;

    @Test
    void aNameWhoseEpochsAreUsedUpGetsANewIdAndKeepsItsOutcomes() {
        Transaction last = start(1, null);
        while (last.getProducerEpoch() < Short.MAX_VALUE - 1) {
            last = end(last, true, false);
        }

        Transaction next = end(last, true, false);

        assertThat(next.getProducerId()).isNotEqualTo(last.getProducerId());
        assertThat(next.getProducerEpoch()).isZero();
        assertThat(CoordinatedIds.coordinatorOf(next.getProducerId())).isEqualTo(23);
        assertThat(end(last, true, false)).isEqualTo(next);
        assertThat(draft.image().namesById()).containsOnlyKeys(last.getProducerId(), next.getProducerId());
        for (int i = 0; i < History.LENGTH; i++) {
            next = end(next, false, false);
        }
        assertThat(draft.image().namesById()).containsOnlyKeys(next.getProducerId());
    }

    @Test
    void aTimeoutInTheLastEpochStillLetsTheInstanceGoOn() {
        Transaction first = start(1, null);
        put(record().toBuilder().setProducerEpoch(Short.MAX_VALUE - 1).setPhase(Phase.PHASE_OPEN));
        Transaction last = TransactionRules.current(NAME, record());

        TransactionRules.expire(draft, NAME, record());

        assertThat(end(last, false, false).getProducerId()).isNotEqualTo(first.getProducerId());
    }

    @Test
    void aRepeatedStartFencesNobody() {
        Transaction first = start(1, null);

        assertThat(start(1, null)).isEqualTo(first);
        assertThat(start(2, null).getProducerEpoch()).isGreaterThan(first.getProducerEpoch());
    }

    @Test
    void anInstanceResumesOnceUnlessAnotherHasCome() {
        Transaction first = start(1, null);
        Transaction resumed = start(2, first);

        assertThat(resumed).isNotEqualTo(first).isEqualTo(start(3, first));
        start(4, null);
        assertThatThrownBy(() -> start(5, resumed)).hasMessageContaining("another instance");
    }

    @Test
    void decisionsInOneEpochHaveRisingNumbersThatSkipZero() {
        Transaction only = start(1, null);
        put(record().toBuilder().addHistory(Marker.newBuilder().setNumber(-2)));
        for (int i = 0; i < 2; i++) {
            put(record().toBuilder().setPhase(Phase.PHASE_OPEN));
            assertThat(end(only, true, true)).isEqualTo(only);
        }

        assertThat(end(only, true, true)).isEqualTo(only);
        assertThat(record().getHistoryList()).map(Marker::getNumber).containsExactly(-2, -1, 1);
        assertThatThrownBy(() -> end(only, false, true)).hasMessageContaining("is committed");
    }

    @Test
    void aNamedProducerWhoseEpochsAreUsedUpGetsANewId() {
        Set<List<Long>> stamps = new HashSet<>();
        for (int sequence = 0; sequence <= Short.MAX_VALUE + 1; sequence++) {
            TransactionCall.Builder call =
                    about(null).setBeginCall(NamedCall.newBuilder().setSequence(sequence));
            NamedProducerRecord named =
                    run(call, attempt -> NamedCallRules.begin(draft, attempt)).getNamed();
            assertThat(stamps.add(List.of(named.getProducerId(), (long) (short) named.getProducerEpoch())))
                    .isTrue();
            assertThat(named.getProducerEpoch()).isLessThanOrEqualTo(Short.MAX_VALUE);
        }
        assertThat(ids).isEqualTo(2);
    }

    private Transaction start(long instance, Transaction resumed) {
        TransactionCall.Builder call = about(resumed)
                .setStart(InstanceStart.newBuilder().setInstance(instance).setResumes(resumed != null));
        return run(call, attempt -> TransactionRules.start(draft, attempt, record()))
                .getNext();
    }

    private Transaction end(Transaction transaction, boolean commit, boolean keepsEpoch) {
        TransactionCall.Builder call =
                about(transaction).setEnd(Ending.newBuilder().setCommit(commit).setKeepsEpoch(keepsEpoch));
        return run(call, attempt -> TransactionRules.end(draft, attempt, record()))
                .getNext();
    }

    private static TransactionCall.Builder about(Transaction transaction) {
        return TransactionCall.newBuilder()
                .setTransaction(
                        transaction != null
                                ? transaction
                                : Transaction.newBuilder().setName(NAME).build());
    }

    private TransactionAnswer run(TransactionCall.Builder call, Function<Attempt, Step> rule) {
        Attempt attempt = new Attempt(call.build(), 23);
        Step step = rule.apply(attempt);
        return ((Step.Answer) (step instanceof Step.FetchId ? rule.apply(attempt.withFreshId(ids++)) : step)).answer();
    }

    private TransactionRecord record() {
        return draft.image().transactions().get(NAME);
    }

    private void put(TransactionRecord.Builder record) {
        draft.put(new NameRecord.Transactional(NAME, record.build()));
    }
}
