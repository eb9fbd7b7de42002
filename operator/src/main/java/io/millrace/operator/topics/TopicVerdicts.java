package io.millrace.operator.topics;

import static io.millrace.operator.resources.Verdict.no;

import io.millrace.api.MillraceException;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.ObjectStores;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.operator.resources.Verdict;
import java.util.Optional;
import java.util.function.Predicate;

/** What a Topic's conditions say. */
final class TopicVerdicts {
    static final String UNAVAILABLE = "PartitionsUnavailable";

    private TopicVerdicts() {}

    static Verdict waitingForBrokers(String why) {
        return no("WaitingForBrokers", why + "; it proceeds by itself when it can");
    }

    /** For a refusal that will be repeated until the spec or the cluster changes. */
    static Verdict refused(MillraceException refusal) {
        return switch (refusal.reason()) {
            case ERROR_REASON_NOT_ENOUGH_BROKERS -> waitingForBrokers(refusal.getMessage());
            case ERROR_REASON_TOO_MANY_PARTITIONS -> no("TooManyPartitions", refusal.getMessage());
            case ERROR_REASON_INVALID_FIELD, ERROR_REASON_INVALID_NAME -> no("InvalidSpec", refusal.getMessage());
            default -> throw refusal;
        };
    }

    static Verdict availability(ClusterImage image, TopicImage topic) {
        int minimum = topic.spec().getMinInSyncReplicas();
        int down = count(topic, partition -> !image.isLive(partition.getLeader()) || partition.getIsrCount() < minimum);
        return down == 0
                ? new Verdict(true, Verdict.AVAILABLE, "every partition takes writes")
                : no(UNAVAILABLE, some(down, topic) + " have no leader or fewer than " + minimum + " in-sync replicas");
    }

    static Verdict replication(TopicImage topic) {
        int behind = underReplicated(topic);
        if (behind > 0) {
            return no(
                    "UnderReplicated",
                    some(behind, topic) + " have fewer than " + topic.spec().getReplicas() + " in-sync replicas");
        }
        int moving = count(
                topic, partition -> partition.getReplicasCount() > topic.spec().getReplicas());
        return moving > 0
                ? no("Moving", some(moving, topic) + " are moving between brokers")
                : new Verdict(true, "InSync", "every replica is in sync");
    }

    static int underReplicated(TopicImage topic) {
        return count(topic, partition -> partition.getIsrCount() < topic.spec().getReplicas());
    }

    private static int count(TopicImage topic, Predicate<PartitionRecord> test) {
        return (int) topic.partitions().stream().filter(test).count();
    }

    private static String some(int count, TopicImage topic) {
        return count + " of " + topic.partitions().size() + " partitions";
    }

    /** Returns nothing while the brokers have yet to be asked. */
    static Optional<Verdict> tiering(ClusterImage image, TopicImage topic, Optional<TopicSizes.Measure> measured) {
        boolean isEnabled = topic.spec().getTiering().getEnabled();
        if (isEnabled && !ObjectStores.exist(image)) {
            return Optional.of(Verdict.no(
                    "NoObjectStore",
                    "the brokers have no object store, so every record stays on their volumes; set tiering.s3.bucket"
                            + " in the chart"));
        }
        return measured.map(measure -> {
            if (!measure.tieringProblem().isEmpty()) {
                return Verdict.no(
                        measure.lacksStore() ? "NoObjectStore" : "StoreUnavailable", measure.tieringProblem());
            }
            return isEnabled
                    ? new Verdict(true, "Uploading", "closed segments go to the object store")
                    : Verdict.no("Disabled", "nothing more is uploaded; what was stays readable until it expires");
        });
    }
}
