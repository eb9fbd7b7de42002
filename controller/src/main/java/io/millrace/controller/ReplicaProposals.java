package io.millrace.controller;

import io.millrace.base.Clock;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.IsrChange;
import io.millrace.internal.v1.IsrMember;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.Proposal;
import io.millrace.internal.v1.Proposals;
import io.millrace.internal.v1.TopicState;
import io.millrace.internal.v1.Withdrawal;
import java.util.List;

/** Decides what replicas propose. */
final class ReplicaProposals {
    private final Recovery recovery;
    private final Fencing fencing;
    private final Clock clock;

    ReplicaProposals(Recovery recovery, Fencing fencing, Clock clock) {
        this.recovery = recovery;
        this.fencing = fencing;
        this.clock = clock;
    }

    void decide(Draft draft, int broker, String incarnation, Proposals proposals) {
        if (!draft.image().isCurrent(broker, incarnation)) {
            return;
        }
        for (Proposal proposal : proposals.getProposalsList()) {
            TopicImage topic = draft.findTopic(proposal.getTopicId());
            if (topic == null
                    || topic.state() == TopicState.TOPIC_STATE_PURGED
                    || proposal.getPartition() < 0
                    || proposal.getPartition() >= topic.partitions().size()) {
                continue;
            }
            PartitionRecord record = topic.partitions().get(proposal.getPartition());
            if (record.getVersion() == proposal.getVersion()
                    && record.getReplicasList().contains(broker)) {
                draft.edit(record, partition -> decide(draft.brokerStates(), partition, broker, proposal));
            }
        }
    }

    private void decide(ClusterImage image, PartitionDraft partition, int broker, Proposal proposal) {
        switch (proposal.getKindCase()) {
            case ISR -> changeIsr(image, partition, broker, proposal.getIsr());
            case HAND_OVER_TO -> handOver(image, partition, broker, proposal.getHandOverTo());
            case WITHDRAWAL -> withdraw(image, partition, broker, proposal.getWithdrawal());
            case LOG_END -> recovery.report(image, partition, broker, proposal.getLogEnd(), clock.steadyMs());
            case KIND_NOT_SET -> {}
        }
    }

    private static void changeIsr(ClusterImage image, PartitionDraft partition, int broker, IsrChange change) {
        // On a refusal too: that is how the leader learns of it, and it keeps a delayed copy from taking effect.
        partition.raiseVersion();
        List<Integer> members =
                change.getMembersList().stream().map(IsrMember::getBrokerId).toList();
        if (broker == partition.leader()
                && members.contains(broker)
                && partition.replicas().containsAll(members)
                && change.getMembersList().stream()
                        .allMatch(member -> partition.isr().contains(member.getBrokerId()) || mayJoin(image, member))) {
            partition.setIsr(members);
        }
    }

    private static boolean mayJoin(ClusterImage image, IsrMember member) {
        return image.isActive(member.getBrokerId())
                && image.broker(member.getBrokerId()).getIncarnation().equals(member.getIncarnation());
    }

    private void handOver(ClusterImage image, PartitionDraft partition, int broker, int heir) {
        partition.raiseVersion();
        if (broker == partition.leader() && heir != broker && partition.isr().contains(heir) && image.isActive(heir)) {
            if (partition.successor() == null) {
                fencing.resigned(image.broker(broker));
            }
            partition.setLeader(heir);
        }
    }

    private void withdraw(ClusterImage image, PartitionDraft partition, int broker, Withdrawal withdrawal) {
        if (withdrawal.getLogLost()) {
            partition.empty(broker);
        } else if (partition.isr().stream().anyMatch(id -> id != broker && image.isLive(id))) {
            partition.leaveIsr(broker);
        } else if (broker == partition.leader() && partition.eligible().stream().anyMatch(image::isLive)) {
            // If it stayed eligible, two replicas with failed storage would pass the partition back and forth.
            partition.distrust(broker);
        }
    }
}
