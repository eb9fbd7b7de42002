package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.v1.Isolation;
import io.millrace.v1.LogPosition;
import io.millrace.v1.ResetTarget;
import io.millrace.v1.Transaction;

/** What a group's members get of transactions, and what that does to the group's lag. */
class ConsumeIsolationTest extends TransactionScenario {
    @TwoTimings
    void lagReachesZeroPastMarkersAndAnAbortedTail(long seed) {
        start(seed, 1);
        Transaction first = init();
        put(first, 0, "committed");
        Transaction second = commit(first);
        put(second, 0, "aborted", "aborted too");
        SimulatedConsume member = working(b, member("t"));
        untilSent(member, "committed");
        assertThat(describe().getPartitions(0).getLag()).isZero();

        abort(second);

        world.advance(3_000);
        assertThat(offsets()).containsExactly(5L);
        assertThat(describe().getPartitions(0).getLatestOffset()).isEqualTo(5);
        assertThat(member.values()).containsExactly("committed");
    }

    @TwoTimings
    void aMemberThatAsksForItGetsOpenAndAbortedRecords(long seed) {
        start(seed, 1);
        Transaction first = init();
        put(first, 0, "aborted");
        put(abort(first), 0, "open");

        untilSent(working(b, member("t").setIsolation(Isolation.ISOLATION_READ_UNCOMMITTED)), "aborted", "open");

        assertThat(offsets()).containsExactly(3L);
        assertThat(describe().getPartitions(0).getLag()).isZero();
    }

    @TwoTimings
    void aResetToTheLatestOffsetDoesNotSplitAnOpenTransaction(long seed) {
        start(seed, 1);
        produce("t", 0, "old");
        SimulatedConsume member = working(b, member("t"));
        untilSent(member, "old");
        Transaction open = init();
        put(open, 0, "first");

        reset(ResetTarget.newBuilder().setPosition(LogPosition.LOG_POSITION_LATEST));
        put(open, 0, "second");
        commit(open);

        untilSent(member, "old", "first", "second");
    }
}
