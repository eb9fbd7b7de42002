package io.millrace.broker.replication;

import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.Proposal;
import io.millrace.internal.v1.Withdrawal;
import org.jspecify.annotations.Nullable;

/** What outlives a replica's roles, and is shared by them. Only its volatile fields leave the replica's loop. */
final class ReplicaContext {
    final String name;
    final WakingLoop loop;
    final Storage storage;
    final Neighbourhood neighbours;
    final ReplicaLog stored;
    final Proposer proposer;
    final Tiers tiers = new Tiers(this);
    Assignment assignment;
    // Rises with each session that this replica starts as a leader, or accepts as a follower, within an epoch.
    long lastSession;
    // The horizon of compaction that this replica's leader has told it of.
    long leaderHorizon;
    // As at the last tending, like the lag.
    int producerCount;
    // The stream of this replica's session as a follower.
    volatile @Nullable InboundStream followed;
    volatile long lag;
    volatile HighWatermark highWatermark;

    ReplicaContext(
            String name,
            WakingLoop loop,
            Storage storage,
            Neighbourhood neighbours,
            ReplicaLog stored,
            Assignment assignment) {
        this.name = name;
        this.loop = loop;
        this.storage = storage;
        this.neighbours = neighbours;
        this.stored = stored;
        this.assignment = assignment;
        proposer = new Proposer(neighbours, loop, storage.clock());
        highWatermark = HighWatermark.closed(Replica.notLeader(name));
    }

    long nowMs() {
        return storage.clock().steadyMs();
    }

    /** Asks to leave the ISR, where another replica could take this one's place. */
    void withdraw() {
        PartitionRecord partition = assignment.partition();
        if (assignment.isInSync(neighbours.self()) && partition.getIsrCount() + partition.getEligibleCount() > 1) {
            proposer.propose(proposal().setWithdrawal(Withdrawal.getDefaultInstance()));
        }
    }

    Proposal.Builder proposal() {
        return Assignment.proposalFor(assignment.partition());
    }
}
