package io.millrace.controller;

import io.millrace.api.Text;
import io.millrace.base.Invariant;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.PartitionRecord;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** A partition while one change is made to it. It keeps the rules of eligibility, epochs and versions. */
final class PartitionDraft {
    static final int NO_LEADER = -1;

    private final TopicImage topic;
    private final PartitionRecord before;
    private final List<Integer> isr;
    private final List<Integer> emptied;
    // Replicas known to have held every committed record when this change began.
    private final Set<Integer> complete = new TreeSet<>();
    // The same, with those that have stopped uncleanly since the high watermark last could move.
    private final Set<Integer> onceComplete = new TreeSet<>();
    private List<Integer> replicas;
    private List<Integer> target;
    private int leader;
    private @Nullable Integer successor;
    private boolean acceptLoss;
    private boolean newEpoch;
    private boolean newVersion;
    private boolean unclean;

    PartitionDraft(TopicImage topic, PartitionRecord before) {
        this.topic = topic;
        this.before = before;
        isr = new ArrayList<>(before.getIsrList());
        emptied = new ArrayList<>(before.getEmptiedList());
        complete.addAll(isr);
        complete.addAll(before.getEligibleList());
        onceComplete.addAll(complete);
        onceComplete.addAll(before.getLastCompleteList());
        replicas = before.getReplicasList();
        target = before.getTargetReplicasList();
        leader = before.getLeader();
        successor = before.hasSuccessor() ? before.getSuccessor() : null;
        acceptLoss = before.getAcceptLoss();
    }

    TopicImage topic() {
        return topic;
    }

    PartitionRecord before() {
        return before;
    }

    String name() {
        return "partition " + before.getPartition() + " of topic " + Text.quote(topic.name());
    }

    List<Integer> replicas() {
        return replicas;
    }

    List<Integer> target() {
        return target;
    }

    List<Integer> isr() {
        return Collections.unmodifiableList(isr);
    }

    /** Below the minimum the high watermark stands still, so whoever was complete stays so. */
    List<Integer> eligible() {
        return isr.size() >= minimum()
                ? List.of()
                : complete.stream().filter(id -> !isr.contains(id)).toList();
    }

    /** Those that would be eligible if they could not have lost a tail. */
    List<Integer> lastComplete() {
        return isr.size() >= minimum()
                ? List.of()
                : onceComplete.stream()
                        .filter(id ->
                                replicas.contains(id) && !isr.contains(id) && !complete.contains(id) && !isEmptied(id))
                        .toList();
    }

    boolean isEmptied(int broker) {
        return emptied.contains(broker);
    }

    int leader() {
        return leader;
    }

    @Nullable
    Integer successor() {
        return successor;
    }

    boolean acceptsLoss() {
        return acceptLoss || topic.spec().getUncleanLeaderElection();
    }

    boolean wasElectedUncleanly() {
        return unclean;
    }

    void acceptLoss() {
        acceptLoss = true;
    }

    void setSuccessor(@Nullable Integer broker) {
        successor = broker;
    }

    void setIsr(Collection<Integer> members) {
        List<Integer> ordered = replicas.stream().filter(members::contains).toList();
        isr.clear();
        isr.addAll(ordered);
        emptied.removeAll(ordered);
    }

    void leaveIsr(int broker) {
        isr.removeIf(member -> member == broker);
        if (leader == broker) {
            setLeader(NO_LEADER);
        }
    }

    /** The replica may have lost records. */
    void distrust(int broker) {
        leaveIsr(broker);
        complete.remove(broker);
    }

    /** The replica has lost its log. A request to admit it that is under way must not count. */
    void empty(int broker) {
        distrust(broker);
        if (!isEmptied(broker)) {
            emptied.add(broker);
        }
        raiseVersion();
    }

    void setLeader(int broker) {
        newEpoch |= broker != leader;
        leader = broker;
        successor = null;
        acceptLoss &= broker == NO_LEADER;
    }

    /** Makes one replica's log the truth, whatever the others hold. */
    void restartFrom(int broker, boolean acceptingLoss) {
        complete.clear();
        // Without a loss the others stay as complete as they were, until the high watermark moves.
        if (acceptingLoss) {
            onceComplete.clear();
        }
        setIsr(List.of(broker));
        setLeader(broker);
        unclean = acceptingLoss;
    }

    void raiseEpoch() {
        newEpoch = true;
    }

    void raiseVersion() {
        newVersion = true;
    }

    /** New replicas count as emptied, so that a half-made copy is never elected unaided, nor waited for. */
    void assign(List<Integer> assigned, List<Integer> toRemain) {
        int minimumBefore = minimum();
        assigned.stream().filter(id -> !replicas.contains(id)).forEach(emptied::add);
        replicas = List.copyOf(assigned);
        target = List.copyOf(toRemain);
        isr.retainAll(replicas);
        emptied.retainAll(replicas);
        complete.retainAll(replicas);
        minimumWas(minimumBefore);
    }

    /** Eligibility rests on the minimum, so it does not outlast a change of it. */
    void minimumWas(int earlier) {
        if (Math.min(earlier, before.getReplicasCount()) != minimum()) {
            complete.retainAll(isr);
        }
    }

    private int minimum() {
        return Math.min(topic.spec().getMinInSyncReplicas(), replicas.size());
    }

    /** Returns {@link #before()} itself if nothing has changed. */
    PartitionRecord build() {
        Invariant.check(leader == NO_LEADER || isr.contains(leader), "a leader is in the ISR");
        PartitionRecord.Builder record = PartitionRecord.newBuilder()
                .setTopicId(before.getTopicId())
                .setPartition(before.getPartition())
                .addAllReplicas(replicas)
                .addAllIsr(isr)
                .addAllEligible(eligible())
                .addAllLastComplete(lastComplete())
                .addAllEmptied(emptied)
                .addAllTargetReplicas(target)
                .setLeader(leader)
                .setLeaderEpoch(before.getLeaderEpoch() + (newEpoch ? 1 : 0))
                .setAcceptLoss(acceptLoss)
                .setVersion(before.getVersion());
        record.setResumeEpoch(
                unclean && topic.record().getTiered() ? record.getLeaderEpoch() : before.getResumeEpoch());
        if (before.hasResumeOffset()) {
            record.setResumeOffset(before.getResumeOffset());
        }
        if (successor != null) {
            record.setSuccessor(successor);
        }
        return !newVersion && record.build().equals(before)
                ? before
                : record.setVersion(before.getVersion() + 1).build();
    }
}
