package io.millrace.faults.group;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.faults.group.Event.Assigned;
import io.millrace.faults.group.Event.Committed;
import io.millrace.faults.group.Event.Fetched;
import io.millrace.faults.group.Event.Handled;
import io.millrace.faults.group.Event.Refused;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each history starts with member a, which handles offsets 0 to 2 of 3 in epoch 1 and commits offset 1. */
class GroupCheckerTest {
    private static final List<Event> START = List.of(
            new Assigned("a", 0, 1, 0),
            new Handled("a", 0, 1, 0),
            new Handled("a", 0, 1, 1),
            new Handled("a", 0, 1, 2),
            new Committed("a", 0, 1, 1));

    @Test
    void repeatsLateConfirmationsAndSlowFetchesAreInOrder() {
        assertThat(check(
                        3,
                        new Assigned("b", 0, 2, 2),
                        new Committed("a", 0, 1, 2),
                        new Refused("a", 0, "y"),
                        new Fetched(0, 0, "", 4),
                        new Handled("b", 0, 2, 2),
                        new Committed("b", 0, 2, 3)))
                .isEmpty();
    }

    @Test
    void twoMembersInOneEpoch() {
        assertFinds("Two owners:", new Assigned("b", 0, 1, 1));
        assertFinds("Two owners:", new Committed("b", 0, 1, 2));
        assertFinds("No owner:", new Handled("b", 0, 2, 1));
    }

    @Test
    void aCommitOfAMemberThatWasSucceeded() {
        assertFinds("Two owners, or", new Assigned("b", 0, 2, 1), new Committed("a", 0, 1, 3));
    }

    @Test
    void anEpochThatStartsBeforeAConfirmedCommit() {
        assertFinds("Two owners, or a lost commit:", new Assigned("b", 0, 2, 0));
    }

    @Test
    void aCommitThatGoesBack() {
        assertFinds("Went back:", new Committed("a", 0, 1, 0));
        assertFinds("Went back:", new Fetched(0, 0, "", 5));
        assertFinds("Went back:", new Fetched(0, 3, "", 5), new Fetched(0, 2, "", 6));
    }

    @Test
    void aSkippedRecord() {
        assertFinds("Skipped:", new Committed("a", 0, 1, 4), new Handled("a", 0, 1, 3));
        assertFinds("Skipped:", new Assigned("b", 0, 2, 4));
        assertFinds("Out of order:", new Assigned("b", 0, 2, 1), new Handled("b", 0, 2, 2));
        assertThat(check(4)).containsExactly("Skipped: nobody handled offset 3 of partition 0");
    }

    @Test
    void aRefusedCommitThatWasStored() {
        assertFinds("Stored after all:", new Refused("a", 0, "x"), new Fetched(0, 2, "x", 5));
    }

    private static void assertFinds(String problem, Event... more) {
        assertThat(check(3, more)).singleElement().asString().startsWith(problem);
    }

    private static List<String> check(long logEnd, Event... more) {
        return GroupChecker.check(Stream.concat(START.stream(), Stream.of(more)).toList(), List.of(logEnd));
    }
}
