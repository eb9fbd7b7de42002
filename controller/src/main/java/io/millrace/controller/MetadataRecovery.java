package io.millrace.controller;

import io.millrace.api.Features;
import io.millrace.api.MillraceException;
import io.millrace.controller.Witnesses.Testimony;
import io.millrace.controller.Witnesses.Unheard;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.Commit;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TermRecord;
import io.millrace.internal.v1.TopicState;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.RecoverClusterRequest;
import io.millrace.v1.RecoverClusterResponse;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Plans the metadata that replaces what a store has lost. It takes topics and placement from the newest copy that a
 * broker holds, and trusts none of its leaders and ISRs: every partition elects by its replicas' logs.
 *
 * @param source the copy
 * @param absent brokers whose replicas count as lost
 * @param misled brokers that followed the store after it went back
 */
record MetadataRecovery(
        ClusterImage source, List<Testimony> testimony, Set<Integer> absent, Set<Integer> misled, long version) {
    // A broker stores its copy a moment late, and one that is absent may have seen more. Every counter leaps over that.
    private static final int EPOCH_LEAP = 10_000;
    private static final long PRODUCER_ID_LEAP = 1_000_000_000;

    /**
     * Chooses the copy.
     *
     * @param stored what the store holds now
     * @throws MillraceException if the witnesses are not enough to go by
     */
    static MetadataRecovery plan(
            ClusterImage stored, List<Testimony> all, List<Unheard> unheard, RecoverClusterRequest request) {
        List<Integer> without = request.getWithoutBrokersList();
        requireCopies(unheard, without);
        List<Testimony> testimony = ofOneCluster(stored, all);
        ClusterImage newestCopy = newestCopy(testimony, request);
        ClusterImage source =
                stored.grewFrom(newestCopy.clusterId(), newestCopy.term(), newestCopy.version()) ? stored : newestCopy;
        if (source.clusterId().isEmpty()) {
            throw cannot("no broker that is waiting has a copy of the metadata; start those that do, and retry");
        }
        if (source.featureLevel() > Features.MAX_LEVEL) {
            throw cannot("the cluster is at feature level " + source.featureLevel()
                    + "; run a controller of a release that supports it");
        }
        requireBrokers(source, testimony, unheard, without);
        Set<Integer> misled = testimony.stream()
                .filter(witness -> !witness.ledTo(source)
                        || source.estrangedAt(witness.broker(), witness.version())
                                .isPresent())
                .map(Testimony::broker)
                .collect(Collectors.toCollection(TreeSet::new));
        long newest = testimony.stream()
                .mapToLong(Testimony::version)
                .reduce(Math.max(stored.version(), source.version()), Math::max);
        return new MetadataRecovery(
                source, testimony, new TreeSet<>(without), misled, newest + ClusterImage.RECOVERY_LEAP);
    }

    /** The older copies need not know of such a broker's replicas, and it would delete those that they lack. */
    private static void requireCopies(List<Unheard> unheard, List<Integer> without) {
        Set<Integer> awaited = unheard.stream()
                .filter(witness -> !(witness.isOverdue() && without.contains(witness.broker())))
                .map(Unheard::broker)
                .collect(Collectors.toCollection(TreeSet::new));
        if (!awaited.isEmpty()) {
            throw cannot("brokers that may have newer metadata have yet to send it (" + list(awaited)
                    + "); retry in a few seconds. If one never does, give up its data with --without");
        }
    }

    /** Neither versions nor the store can tell which of two forks is the cluster's true past, so a person must. */
    private static ClusterImage newestCopy(List<Testimony> testimony, RecoverClusterRequest request) {
        Predicate<ClusterImage> isOfChosenHistory = !request.hasFromBroker()
                ? _ -> true
                : testimony.stream()
                        .filter(witness -> witness.broker() == request.getFromBroker())
                        .findFirst()
                        .orElseThrow(() -> MillraceException.invalidField(
                                "from_broker", "is " + request.getFromBroker() + ", which is not running"))::ledTo;
        List<Testimony> tips = new ArrayList<>();
        testimony.stream()
                .filter(witness -> isOfChosenHistory.test(witness.copy()))
                .sorted(Comparator.comparingLong(Testimony::version).reversed().thenComparingInt(Testimony::broker))
                .forEachOrdered(witness -> {
                    if (tips.stream().noneMatch(tip -> witness.ledTo(tip.copy()))) {
                        tips.add(witness);
                    }
                });
        if (tips.size() > 1) {
            throw cannot("the brokers' copies have forked, since some brokers followed restored metadata for a time: "
                    + tips.stream().map(tip -> describe(tip, testimony)).collect(Collectors.joining("; "))
                    + ". Name a broker that never did with --from");
        }
        return tips.isEmpty() ? ClusterImage.EMPTY : tips.getFirst().copy();
    }

    private static String describe(Testimony tip, List<Testimony> testimony) {
        List<Integer> agreeing = testimony.stream()
                .filter(witness -> witness.ledTo(tip.copy()))
                .map(Testimony::broker)
                .sorted()
                .toList();
        return "broker " + tip.broker() + " has version " + tip.version() + " (topics: "
                + tip.copy().liveIds().size() + ", brokers that agree: " + list(agreeing) + ")";
    }

    /** A stranger is refused when it registers afterwards, as it would have been before. */
    private static List<Testimony> ofOneCluster(ClusterImage stored, List<Testimony> all) {
        Set<String> others = all.stream()
                .map(witness -> witness.registration().getClusterId())
                .filter(id -> !id.isEmpty() && !id.equals(stored.clusterId()))
                .collect(Collectors.toCollection(TreeSet::new));
        Set<String> clusters = stored.topics().isEmpty() && !others.isEmpty() ? others : Set.of(stored.clusterId());
        if (clusters.size() > 1) {
            throw cannot("the brokers' volumes belong to different clusters, " + String.join(" and ", clusters)
                    + "; stop those of all but one, and retry");
        }
        return all.stream()
                .filter(witness -> witness.registration().getClusterId().isEmpty()
                        || clusters.contains(witness.registration().getClusterId()))
                .toList();
    }

    private static void requireBrokers(
            ClusterImage source, List<Testimony> testimony, List<Unheard> unheard, List<Integer> without) {
        List<Integer> present = testimony.stream().map(Testimony::broker).toList();
        for (int id : without) {
            boolean isKnown =
                    source.brokers().containsKey(id) || unheard.stream().anyMatch(witness -> witness.broker() == id);
            if (present.contains(id) || !isKnown) {
                throw MillraceException.invalidField(
                        "without_brokers",
                        "names broker " + id + ", which " + (present.contains(id) ? "is running" : "is not known"));
            }
        }
        Set<Integer> missing = source.topics().values().stream()
                .filter(topic -> topic.state() != TopicState.TOPIC_STATE_PURGED)
                .flatMap(topic -> topic.partitions().stream())
                .flatMap(partition -> partition.getReplicasList().stream())
                .filter(id -> !present.contains(id) && !without.contains(id))
                .collect(Collectors.toCollection(TreeSet::new));
        if (!missing.isEmpty()) {
            throw cannot("brokers that hold replicas are not running (" + list(missing)
                            + "); start them, or give up their data with --without")
                    .with("missing_brokers", list(missing).replace(" ", ""));
        }
    }

    /** Lifts the controller's epoch above every one that a broker may have seen. */
    long epochOffset() {
        return EPOCH_LEAP
                + testimony.stream()
                        .mapToLong(witness -> witness.registration().getControllerEpoch())
                        .reduce(source.epochOffset(), Math::max);
    }

    /** Earlier terms are left out, so that whatever a broker saw before the recovery counts as its past. */
    Commit commit(TermRecord term) {
        Commit.Builder commit = Commit.newBuilder().setVersion(version).setReplacesAll(true);
        commit.addRecordsBuilder().setTerm(term.toBuilder().addAllEstrangedBrokers(estranged()));
        for (MetadataRecord record : source.toSnapshot().getRecordsList()) {
            MetadataRecord.Builder next = record.toBuilder();
            if (record.hasBroker()) {
                next.getBrokerBuilder().setFenced(true);
            } else if (record.hasPartition()) {
                next.setPartition(distrust(record.getPartition()));
            } else if (record.hasProducerIds()) {
                next.getProducerIdsBuilder().setNextId(source.nextProducerId() + PRODUCER_ID_LEAP);
            }
            if (!record.hasTerm()) {
                commit.addRecords(next);
            }
        }
        return commit.build();
    }

    /** With those of an earlier recovery that may not have heard of it. */
    private Set<Integer> estranged() {
        Set<Integer> brokers = new TreeSet<>();
        source.terms().forEach(term -> brokers.addAll(term.getEstrangedBrokersList()));
        testimony.forEach(witness -> brokers.remove(witness.broker()));
        brokers.addAll(absent);
        brokers.addAll(misled);
        return brokers;
    }

    /**
     * A replica that was still being copied may have become the best since, so it is asked too. One whose broker was
     * misled may have led there with a short log, in an epoch that meant other records here. It counts only where no
     * other was complete.
     */
    private PartitionRecord distrust(PartitionRecord partition) {
        List<Integer> present = Stream.of(
                        partition.getIsrList(), partition.getEligibleList(), partition.getLastCompleteList())
                .flatMap(List::stream)
                .filter(id -> !absent.contains(id))
                .distinct()
                .toList();
        List<Integer> complete = misled.containsAll(present)
                ? present
                : present.stream().filter(id -> !misled.contains(id)).toList();
        List<Integer> emptied = partition.getReplicasList().stream()
                .filter(id -> absent.contains(id) || (misled.contains(id) && !complete.contains(id)))
                .toList();
        return partition.toBuilder()
                .setLeader(PartitionDraft.NO_LEADER)
                .setLeaderEpoch(partition.getLeaderEpoch() + EPOCH_LEAP)
                .setVersion(partition.getVersion() + ClusterImage.RECOVERY_LEAP)
                .clearIsr()
                .clearEligible()
                .clearSuccessor()
                .clearAcceptLoss()
                .clearLastComplete()
                .addAllLastComplete(complete)
                .clearEmptied()
                .addAllEmptied(emptied)
                .build();
    }

    RecoverClusterResponse summary() {
        List<PartitionRecord> partitions = source.liveTopics().stream()
                .flatMap(topic -> topic.partitions().stream())
                .toList();
        RecoverClusterResponse.Builder summary = RecoverClusterResponse.newBuilder()
                .setClusterId(source.clusterId())
                .setSourceVersion(source.version())
                .addAllBrokers(
                        testimony.stream().map(Testimony::broker).sorted().toList())
                .setTopics(source.liveIds().size())
                .setPartitions(partitions.size());
        if (!absent.isEmpty()) {
            summary.addWarnings("records that only brokers left out (" + list(absent) + ") held are lost");
        }
        if (!misled.isEmpty()) {
            summary.addWarnings("brokers (" + list(misled) + ") followed other metadata for a time. They exit, and"
                    + " when started again set their replicas aside and copy them anew");
        }
        long offline = partitions.stream()
                .filter(partition -> distrust(partition).getLastCompleteCount() == 0)
                .count();
        if (offline > 0) {
            summary.addWarnings("partitions with no complete replica left (" + offline
                    + ") stay offline until \"millrace cluster elect --accept-loss\"");
        }
        return summary.build();
    }

    private static String list(Collection<Integer> brokers) {
        return brokers.stream().map(String::valueOf).collect(Collectors.joining(", "));
    }

    static MillraceException cannot(String why) {
        return new MillraceException(ErrorReason.ERROR_REASON_CANNOT_RECOVER, why);
    }
}
