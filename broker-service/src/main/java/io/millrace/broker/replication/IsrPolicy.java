package io.millrace.broker.replication;

import io.millrace.broker.log.Log;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.IsrChange;
import io.millrace.internal.v1.Progress;
import io.millrace.internal.v1.Proposal;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** Decides what a leader asks the controller to change about its followers. */
final class IsrPolicy {
    static final long MAX_BEHIND_MS = 10_000;

    private IsrPolicy() {}

    /** Returns a new ISR, or a resignation, if one is called for. */
    static Optional<Proposal.Builder> review(ReplicaContext replica, Collection<Feed> feeds, long epochStart) {
        Assignment assignment = replica.assignment;
        boolean changed = false;
        for (Feed feed : feeds) {
            changed |= belongs(replica, feed, epochStart) != assignment.isInSync(feed.broker());
        }
        if (!changed) {
            return Optional.empty();
        }
        List<Feed> members = feeds.stream()
                .filter(feed -> belongs(replica, feed, epochStart))
                .toList();
        // A leader that reaches nobody is more likely to be the one that is cut off than all of its followers are.
        if (members.size() + 1 < assignment.minInSync()
                && feeds.stream().noneMatch(feed -> feed.link().isUp())
                && feeds.stream().filter(feed -> isLive(feed.link().peer())).count() >= assignment.minInSync()) {
            Optional<Proposal.Builder> resignation = resignation(replica, feeds);
            if (resignation.isPresent()) {
                return resignation;
            }
        }
        IsrChange.Builder isr = IsrChange.newBuilder();
        isr.addMembersBuilder().setBrokerId(replica.neighbours.self()).setIncarnation(replica.neighbours.incarnation());
        members.forEach(
                feed -> isr.addMembersBuilder().setBrokerId(feed.broker()).setIncarnation(feed.incarnation()));
        return Optional.of(replica.proposal().setIsr(isr));
    }

    /** Returns a hand-over to a live member of the ISR, if there is one. */
    static Optional<Proposal.Builder> resignation(ReplicaContext replica, Collection<Feed> feeds) {
        return feeds.stream()
                .filter(feed -> replica.assignment.isInSync(feed.broker())
                        && isLive(feed.link().peer()))
                .findFirst()
                .map(feed -> replica.proposal().setHandOverTo(feed.broker()));
    }

    private static boolean belongs(ReplicaContext replica, Feed feed, long epochStart) {
        if (feed.behindMs() >= MAX_BEHIND_MS) {
            return false;
        }
        if (replica.assignment.isInSync(feed.broker())) {
            return true;
        }
        // A new leader's watermark may be too low, but all that was ever committed lies below its epoch's start.
        Log log = replica.stored.log();
        Progress progress = feed.progress();
        BrokerRecord peer = feed.link().peer();
        return progress != null
                && feed.heldOffset() >= Math.max(log.committedOffset(), epochStart)
                && progress.getLogStartOffset() >= log.earliestOffset()
                // A move deletes the old copy next, and a power loss must not take records that were synced long ago.
                && (!replica.assignment.isNewCopy(feed.broker()) || feed.hasSyncedBacklog())
                && isLive(peer)
                && peer.getIncarnation().equals(feed.incarnation());
    }

    private static boolean isLive(BrokerRecord broker) {
        return !broker.getFenced() && !broker.getStopping();
    }
}
