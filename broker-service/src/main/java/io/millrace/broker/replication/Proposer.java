package io.millrace.broker.replication;

import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.internal.v1.IsrMember;
import io.millrace.internal.v1.Proposal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a replica has asked of the controller. A proposal may take effect for as long as the partition keeps the
 * version that it names, however late it arrives, so it is remembered and repeated until then.
 */
final class Proposer {
    private static final long REPEAT_MS = 500;

    private final Neighbourhood neighbours;
    private final Loop loop;
    private final Clock clock;
    private @Nullable Proposal pending;
    private List<Integer> proposedIsr = List.of();
    private long sentMs;

    Proposer(Neighbourhood neighbours, Loop loop, Clock clock) {
        this.neighbours = neighbours;
        this.loop = loop;
        this.clock = clock;
    }

    boolean isPending() {
        return pending != null;
    }

    /** The members of an ISR that the controller may have committed without this broker knowing yet. */
    List<Integer> proposedIsr() {
        return proposedIsr;
    }

    /** Sends a proposal, in place of any other. Only one for each version may be an ISR change. */
    void propose(Proposal.Builder builder) {
        Proposal proposal = builder.build();
        if (proposal.equals(pending)) {
            return;
        }
        if (proposal.hasIsr()) {
            proposedIsr = proposal.getIsr().getMembersList().stream().map(IsrMember::getBrokerId).toList();
        }
        pending = proposal;
        send(proposal);
    }

    void partitionIsAt(long version) {
        if (pending != null && pending.getVersion() != version) {
            pending = null;
            proposedIsr = List.of();
        }
    }

    void repeat() {
        if (pending != null && clock.steadyMs() - sentMs >= REPEAT_MS) {
            send(pending);
        }
    }

    private void send(Proposal proposal) {
        sentMs = clock.steadyMs();
        neighbours.propose(proposal, loop);
    }
}
