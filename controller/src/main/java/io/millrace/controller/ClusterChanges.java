package io.millrace.controller;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.BrokerForgottenRecord;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.ForgetBroker;
import io.millrace.internal.v1.Resize;
import io.millrace.v1.DrainBrokerRequest;
import io.millrace.v1.ElectLeaderRequest;
import io.millrace.v1.ErrorReason;
import java.util.List;

/** Decides what operators ask of brokers and leaders. A refusal is a {@link MillraceException}. */
final class ClusterChanges {
    private ClusterChanges() {}

    static void drain(Draft draft, DrainBrokerRequest request) {
        int id = request.getBrokerId();
        BrokerRecord broker = draft.image().brokers().get(id);
        if (broker == null) {
            throw MillraceException.invalidField(
                    "broker_id",
                    "is " + id + ", but the cluster's brokers are "
                            + draft.image().brokers().keySet());
        }
        boolean draining = !request.getCancel();
        if (broker.getDraining() == draining) {
            return;
        }
        if (broker.getLeaving()) {
            throw MillraceException.invalidField(
                    "broker_id",
                    "is " + id + ", which drains because the cluster was scaled down; scale it up to keep the broker");
        }
        if (draining) {
            requireRoomWithout(draft.image(), id);
        }
        draft.put(broker.toBuilder().setDraining(draining).build());
        draft.report("Broker " + id + (draining ? " is draining" : " is no longer draining"));
    }

    /** Never refused for lack of room, since the pods go whatever is decided here. What cannot move stays assigned. */
    static void resize(Draft draft, Resize request) {
        int size = request.getBrokers();
        if (size < 1) {
            throw MillraceException.invalidField("brokers", "is " + size + "; it must be at least 1");
        }
        draft.image().brokers().forEach((id, broker) -> {
            boolean leaving = id >= size;
            if (broker.getLeaving() != leaving) {
                draft.put(broker.toBuilder()
                        .setLeaving(leaving)
                        .setDraining(leaving)
                        .build());
                draft.report("Broker " + id + (leaving ? " is leaving" : " is no longer leaving"));
            }
        });
    }

    static void forget(Draft draft, ForgetBroker request) {
        if (draft.image().hasLeft(request.getBrokerId())) {
            draft.put(BrokerForgottenRecord.newBuilder()
                    .setId(request.getBrokerId())
                    .build());
            draft.report("Broker " + request.getBrokerId() + " is forgotten");
        }
    }

    private static void requireRoomWithout(ClusterImage image, int broker) {
        int remaining = Placement.usableBrokers(image).size() - 1;
        if (remaining == 0) {
            throw tooFew(remaining, "no other broker could take the place of broker " + broker + "; add one first");
        }
        for (TopicImage topic : image.liveTopics()) {
            if (topic.spec().getReplicas() > remaining) {
                throw tooFew(
                        remaining,
                        "topic " + Text.quote(topic.name()) + " has "
                                + topic.spec().getReplicas()
                                + " replicas, but draining broker " + broker + " would leave room for " + remaining
                                + "; add a broker, or lower the topic's replicas");
            }
        }
    }

    private static MillraceException tooFew(int brokers, String message) {
        return new MillraceException(ErrorReason.ERROR_REASON_NOT_ENOUGH_BROKERS, message).with("brokers", brokers);
    }

    static void elect(Draft draft, ElectLeaderRequest request) {
        TopicImage topic = draft.image().requireLive(request.getTopic(), "");
        draft.edit(topic.requirePartition(request.getPartition()), partition -> {
            // Below the minimum a leader commits nothing, and damage in its log may keep every follower out for good.
            boolean overrules = request.getAcceptLoss()
                    && request.hasBrokerId()
                    && !partition.isr().contains(request.getBrokerId())
                    && partition.isr().size() < topic.spec().getMinInSyncReplicas();
            if (draft.image().isLive(partition.leader()) && !overrules) {
                handOver(draft, partition, request);
            } else {
                electAtALoss(draft.image(), partition, request);
            }
        });
    }

    private static void handOver(Draft draft, PartitionDraft partition, ElectLeaderRequest request) {
        List<Integer> followers = Election.followers(partition);
        if (!request.hasBrokerId()) {
            if (!request.getAcceptLoss()) {
                partition.setSuccessor(Election.best(draft, partition, followers)
                        .orElseThrow(() -> MillraceException.invalidField(
                                "partition",
                                "is " + request.getPartition() + ", which has no in-sync replica besides its leader")));
            }
        } else if (request.getBrokerId() == partition.leader()) {
            partition.setSuccessor(null);
        } else if (followers.contains(request.getBrokerId())) {
            partition.setSuccessor(request.getBrokerId());
        } else {
            throw MillraceException.invalidField(
                    "broker_id",
                    "is " + request.getBrokerId() + ", but " + partition.name()
                            + " has a live leader, which hands over only to the in-sync replicas " + partition.isr());
        }
    }

    private static void electAtALoss(ClusterImage image, PartitionDraft partition, ElectLeaderRequest request) {
        List<Integer> alive =
                partition.replicas().stream().filter(image::isActive).toList();
        if (alive.isEmpty()) {
            throw MillraceException.invalidField(
                    "partition",
                    "is " + request.getPartition() + ", whose replicas " + partition.replicas()
                            + " are all down; start one of those brokers");
        }
        if (!request.getAcceptLoss()) {
            throw MillraceException.invalidField(
                    "accept_loss",
                    "is not set, but no live replica of " + partition.name()
                            + " is known to hold every acknowledged record; bring its brokers back, or accept the loss");
        }
        if (!request.hasBrokerId()) {
            partition.acceptLoss();
        } else if (alive.contains(request.getBrokerId())) {
            partition.restartFrom(request.getBrokerId(), true);
        } else {
            throw MillraceException.invalidField(
                    "broker_id",
                    "is " + request.getBrokerId() + ", but the live replicas of " + partition.name() + " are " + alive);
        }
    }
}
