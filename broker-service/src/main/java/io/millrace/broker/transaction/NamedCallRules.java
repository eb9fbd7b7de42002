package io.millrace.broker.transaction;

import io.millrace.api.CoordinatedIds;
import io.millrace.broker.coordination.TransactionErrors;
import io.millrace.internal.v1.NamedCall;
import io.millrace.internal.v1.NamedProducerRecord;
import io.millrace.internal.v1.TransactionAnswer;

/** How a named producer's calls follow one another. */
final class NamedCallRules {
    private NamedCallRules() {}

    static Step begin(NameDraft draft, Attempt attempt) {
        NamedCall call = attempt.call().getBeginCall();
        NamedProducerRecord last = draft.image().named().get(attempt.name());
        if (last == null) {
            draft.requireRoom();
        } else if (call.getSequence() <= last.getCall().getSequence()) {
            return repeat(draft, attempt.name(), call, last);
        }
        NamedProducerRecord.Builder next =
                NamedProducerRecord.newBuilder().setCall(call).setUsedAtMs(draft.nowMs);
        if (last != null && last.getProducerEpoch() < Short.MAX_VALUE) {
            next.setProducerId(last.getProducerId()).setProducerEpoch(last.getProducerEpoch() + 1);
        } else if (attempt.freshId().isPresent()) {
            next.setProducerId(CoordinatedIds.named(attempt.freshId().getAsLong(), attempt.coordinator()));
        } else {
            return new Step.FetchId();
        }
        draft.put(new NameRecord.Named(attempt.name(), next.build()));
        return Step.of(TransactionAnswer.newBuilder().setNamed(next));
    }

    /** From now on a repetition needs nothing of the partitions, which may have forgotten the call by then. */
    static Step complete(NameDraft draft, Attempt attempt) {
        NamedProducerRecord last = draft.image().named().get(attempt.name());
        if (last != null
                && last.getWrittenCount() == 0
                && last.getProducerId() == attempt.transaction().getProducerId()
                && last.getProducerEpoch() == attempt.transaction().getProducerEpoch()) {
            draft.requireRoomToGrow();
            draft.put(new NameRecord.Named(
                    attempt.name(),
                    last.toBuilder()
                            .addAllWritten(attempt.call().getCompleteCall().getWrittenList())
                            .build()));
        }
        return Step.DONE;
    }

    static Step describe(NameDraft draft, String name) {
        NamedProducerRecord last = draft.image().named().get(name);
        if (last == null) {
            throw TransactionErrors.notFound(name);
        }
        return Step.of(TransactionAnswer.newBuilder().setNamed(last));
    }

    private static Step repeat(NameDraft draft, String name, NamedCall call, NamedProducerRecord last) {
        long sequence = last.getCall().getSequence();
        if (call.getSequence() < sequence) {
            throw TransactionErrors.sequencePassed(name, call.getSequence(), sequence);
        }
        if (!call.getDigest().equals(last.getCall().getDigest())) {
            throw TransactionErrors.sequenceReused(name, sequence);
        }
        // The partitions remember its batches only a little longer.
        if (last.getWrittenCount() == 0 && NameCoordinator.isExpired(last.getUsedAtMs(), draft.nowMs)) {
            throw TransactionErrors.forgotten(name);
        }
        return Step.of(TransactionAnswer.newBuilder().setNamed(last));
    }
}
