package io.millrace.controller;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.base.Uuids;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.ClusterRecord;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.Registration;
import io.millrace.v1.Error;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.random.RandomGenerator;

/** Decides whether a broker may join, and what its joining changes. */
final class Registrations {
    private Registrations() {}

    /** Says what is wrong if the broker has seen metadata that this controller has lost. */
    static Optional<MillraceException> lostMetadata(ClusterImage image, Registration registration) {
        int id = registration.getBroker().getAddress().getId();
        String advice = "; nothing was deleted. Restore the controller's directory and start again";
        if (image.clusterId().isEmpty() && !registration.getClusterId().isEmpty()) {
            return Optional.of(refusal("the controller's metadata is missing, but broker " + id
                    + " holds data of cluster " + registration.getClusterId() + advice));
        }
        if (image.clusterId().equals(registration.getClusterId())
                && registration.getMetadataVersion() > image.version()) {
            return Optional.of(refusal("the controller's metadata (version " + image.version()
                    + ") is older than what broker " + id + " has seen (version "
                    + registration.getMetadataVersion() + ")" + advice));
        }
        return Optional.empty();
    }

    static Decision register(ClusterImage image, Registration registration, RandomGenerator random) {
        BrokerRecord broker = registration.getBroker();
        int id = broker.getAddress().getId();
        if (!registration.getClusterId().isEmpty()
                && !registration.getClusterId().equals(image.clusterId())) {
            throw refusal("the volume of broker " + id + " belongs to cluster " + registration.getClusterId()
                    + ", not to cluster " + image.clusterId() + "; use that cluster's controller or another volume");
        }
        BrokerRecord known = image.brokers().get(id);
        if (known != null && !known.getVolumeId().equals(broker.getVolumeId())) {
            throw refusal("broker " + id + " keeps its partitions on volume " + known.getVolumeId() + ", but this is"
                    + " volume " + broker.getVolumeId() + "; bring that volume back, or start in an empty directory");
        }
        List<MetadataRecord> records = new ArrayList<>();
        if (broker.equals(known)) {
            return Decision.of(records);
        }
        if (image.clusterId().isEmpty()) {
            records.add(MetadataRecord.newBuilder()
                    .setCluster(ClusterRecord.newBuilder().setClusterId(Uuids.random(random)))
                    .build());
        }
        records.add(MetadataRecord.newBuilder().setBroker(broker).build());
        // A restarted broker may have lost its tail, so it leads only in a new epoch. That goes for the trash too.
        for (TopicImage topic : image.topics().values()) {
            for (PartitionRecord partition : topic.partitions()) {
                if (partition.getLeader() == id) {
                    records.add(MetadataRecord.newBuilder()
                            .setPartition(partition.toBuilder().setLeaderEpoch(partition.getLeaderEpoch() + 1))
                            .build());
                }
            }
        }
        return Decision.of(records);
    }

    /** FAILED_PRECONDITION tells a broker that trying again will not help. */
    private static MillraceException refusal(String message) {
        return new MillraceException(
                Error.newBuilder()
                        .setCode(Status.Code.FAILED_PRECONDITION.value())
                        .setMessage(message)
                        .build(),
                null);
    }
}
