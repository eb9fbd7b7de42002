package io.millrace.broker.log;

import io.millrace.internal.v1.CompactionState;
import io.millrace.internal.v1.HorizonStep;
import io.millrace.internal.v1.Replacements;
import java.util.ArrayList;
import java.util.List;

/** How far a log is compacted, as {@link CompactionState} defines it. The log's writer changes it; any thread reads. */
final class CompactionProgress {
    private static final int MAX_STEPS = 32;

    private volatile CompactionState state;

    CompactionProgress(CompactionState state) {
        this.state = state;
    }

    CompactionState state() {
        return state;
    }

    long cleanOffset() {
        return state.getCleanOffset();
    }

    long horizon() {
        List<HorizonStep> steps = state.getHorizonList();
        return steps.isEmpty() ? 0 : steps.getLast().getOffset();
    }

    /** Where the horizon stood at a time. */
    long horizonAt(long timeMs) {
        long offset = 0;
        for (HorizonStep step : state.getHorizonList()) {
            if (step.getTimeMs() > timeMs) {
                break;
            }
            offset = step.getOffset();
        }
        return offset;
    }

    void raiseHorizon(long offset, long nowMs) {
        if (offset <= horizon()) {
            return;
        }
        List<HorizonStep> steps = new ArrayList<>(state.getHorizonList());
        steps.add(HorizonStep.newBuilder().setOffset(offset).setTimeMs(nowMs).build());
        if (steps.size() > MAX_STEPS) {
            // The tombstones of a step that is left out wait for the next, so the one that delays them least goes.
            int closest = 1;
            for (int i = 2; i < steps.size() - 1; i++) {
                closest = gapAround(steps, i) < gapAround(steps, closest) ? i : closest;
            }
            steps.remove(closest);
        }
        state = withSteps(steps).setCleanOffset(Math.max(cleanOffset(), offset)).build();
    }

    /** Takes back whatever is claimed of the offsets from {@code offset} on. */
    void limitTo(long offset, long nowMs) {
        if (cleanOffset() > offset) {
            long horizon = Math.min(horizon(), offset);
            state = withSteps(state.getHorizonList().stream()
                            .filter(step -> step.getOffset() <= offset)
                            .toList())
                    .setCleanOffset(offset)
                    .setTombstonesFrom(Math.min(state.getTombstonesFrom(), offset))
                    .build();
            raiseHorizon(horizon, nowMs);
        }
    }

    /** Takes the result of a pass, which removed the tombstones that it met below {@code expiredBelow}. */
    void passed(long cleanOffset, long tombstonesFrom, long expiredBelow) {
        state = withSteps(state.getHorizonList().stream()
                        .filter(step -> step.getOffset() >= Math.min(expiredBelow, horizon()))
                        .toList())
                .setCleanOffset(Math.max(cleanOffset(), cleanOffset))
                .setTombstonesFrom(tombstonesFrom)
                .build();
    }

    void restOn(Replacements replacements) {
        if (!replacements.equals(state.getReplacements())) {
            state = state.toBuilder().setReplacements(replacements).build();
        }
    }

    static Replacements later(Replacements one, Replacements other) {
        return other.getEndOffset() > one.getEndOffset() ? other : one;
    }

    static Replacements below(long endOffset, EpochHistory epochs) {
        return Replacements.newBuilder()
                .setEndOffset(endOffset)
                .setLeaderEpoch(epochs.epochAt(endOffset - 1))
                .build();
    }

    void swapped(SegmentSwap swap) {
        state = after(swap);
    }

    CompactionState after(SegmentSwap swap) {
        return state.toBuilder()
                .setSwapNumber(swap.number())
                .setSwapBaseOffset(swap.summary().getBaseOffset())
                .setReplacements(later(state.getReplacements(), swap.replacements()))
                .build();
    }

    /** What still holds once a peer's records are mixed in. The peer may have compacted no further than the horizon. */
    CompactionState afterRepair() {
        return state.toBuilder().setCleanOffset(horizon()).clearTombstonesFrom().build();
    }

    private CompactionState.Builder withSteps(List<HorizonStep> steps) {
        return state.toBuilder().clearHorizon().addAllHorizon(steps);
    }

    private static long gapAround(List<HorizonStep> steps, int index) {
        return steps.get(index + 1).getTimeMs() - steps.get(index - 1).getTimeMs();
    }
}
