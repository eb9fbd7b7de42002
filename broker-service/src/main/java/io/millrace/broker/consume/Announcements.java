package io.millrace.broker.consume;

import io.millrace.broker.group.TopicPartition;
import io.millrace.v1.Assignment;
import io.millrace.v1.Committed;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.Pong;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a member has yet to be told. Later news replaces earlier, so a member that does not read costs no memory. */
final class Announcements {
    private final Outlet outlet;
    private final Supplier<Assignment> assignment;
    private final SequencedMap<TopicPartition, Committed> commits = new LinkedHashMap<>();
    private @Nullable Assignment announced;
    private boolean assignmentChanged;
    private @Nullable Pong pong;

    Announcements(Outlet outlet, Supplier<Assignment> assignment) {
        this.outlet = outlet;
        this.assignment = assignment;
    }

    void committed(Lane lane, long offset) {
        commits.put(
                lane.partition,
                Committed.newBuilder()
                        .setTopic(lane.topic)
                        .setPartition(lane.partition.index())
                        .setEpoch(lane.epoch)
                        .setNextOffset(offset)
                        .build());
    }

    void assignmentChanged() {
        assignmentChanged = true;
    }

    void pong(Pong answer) {
        pong = answer;
    }

    void sendCommits() {
        commits.values()
                .forEach(commit -> outlet.send(
                        ConsumeResponse.newBuilder().setCommitted(commit).build()));
        commits.clear();
    }

    void send() {
        sendCommits();
        if (assignmentChanged) {
            assignmentChanged = false;
            Assignment next = assignment.get();
            if (!next.equals(announced)) {
                announced = next;
                outlet.send(ConsumeResponse.newBuilder().setAssignment(next).build());
            }
        }
        if (pong != null) {
            outlet.send(ConsumeResponse.newBuilder().setPong(pong).build());
            pong = null;
        }
    }
}
