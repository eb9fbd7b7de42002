package io.millrace.broker.transaction;

import io.millrace.base.Invariant;
import io.millrace.broker.coordination.Proof;
import io.millrace.internal.v1.Phase;
import io.millrace.internal.v1.TransactionRecord;
import java.util.HashMap;
import java.util.Map;

/** Aborts the transactions of one coordinator that have been open for too long, and stores that others are finished. */
final class Timeouts {
    private final SharedByNames shared;
    private final NameLog log;
    private final Markers markers;
    private final Map<String, Watch> watches = new HashMap<>();

    /** By the steady clock, so that a wall clock that is set back cannot keep a transaction open. */
    private static final class Watch {
        final int number;
        final long startedMs;
        boolean busy;

        Watch(int number, long startedMs) {
            this.number = number;
            this.startedMs = startedMs;
        }
    }

    Timeouts(SharedByNames shared, NameLog log, Markers markers) {
        this.shared = shared;
        this.log = log;
        this.markers = markers;
    }

    /** Returns for how long the oldest unfinished transaction has been so, or 0. */
    long tick() {
        NamesImage image = log.image();
        long nowMs = shared.clock.steadyMs();
        long oldestMs = 0;
        watches.keySet().retainAll(image.unfinished());
        for (String name : image.unfinished()) {
            TransactionRecord record = Invariant.present(image.transactions().get(name), "transaction");
            Watch watch = watch(name, record, nowMs);
            boolean isFinished = markers.view(name, record).getPhase() == Phase.PHASE_UNSPECIFIED;
            boolean isLate = record.getPhase() == Phase.PHASE_OPEN && nowMs - watch.startedMs >= record.getTimeoutMs();
            oldestMs = Math.max(oldestMs, isFinished ? 0 : nowMs - watch.startedMs);
            if ((isFinished || isLate) && !watch.busy) {
                watch.busy = true;
                var _ = log.submit(Proof.NONE, draft -> settle(draft, name, watch.number, isLate))
                        .whenComplete((aborted, failure) -> {
                            watch.busy = false;
                            shared.timeouts.add(failure == null && aborted ? 1 : 0);
                        });
            }
        }
        return oldestMs;
    }

    private Watch watch(String name, TransactionRecord record, long nowMs) {
        int number = record.getPhase() == Phase.PHASE_OPEN
                ? History.nextNumber(record)
                : History.last(record).getNumber();
        Watch known = watches.get(name);
        if (known == null || known.number != number) {
            known = new Watch(number, nowMs - Math.max(0, shared.clock.wallMs() - record.getStartedAtMs()));
            watches.put(name, known);
        }
        return known;
    }

    private boolean settle(NameDraft draft, String name, int number, boolean isLate) {
        TransactionRecord stored = draft.image().transactions().get(name);
        if (stored == null) {
            return false;
        }
        TransactionRecord record = markers.view(name, stored);
        if (record.getPhase() != stored.getPhase()) {
            draft.put(new NameRecord.Transactional(name, record));
        }
        return isLate && History.nextNumber(record) == number && TransactionRules.expire(draft, name, record);
    }
}
