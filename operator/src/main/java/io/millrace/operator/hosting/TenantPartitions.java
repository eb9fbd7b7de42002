package io.millrace.operator.hosting;

import io.millrace.api.MillraceException;
import io.millrace.controller.PartitionShares;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.Ownership;
import io.millrace.internal.v1.TopicOwner;
import io.millrace.operator.Tenants;
import io.millrace.v1.ErrorReason;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Holds each tenant to its number of partitions, whether a resource or a client asks. Every topic with one of its names
 * counts, so neither another grant nor another identity starts a new count.
 */
record TenantPartitions(Tenants tenants) implements PartitionShares {
    @Override
    public void requireRoomFor(ClusterImage image, TopicImage topic, int added) {
        payer(image, topic).ifPresent(namespace -> {
            long gained = (long) added + adopted(image, topic, namespace);
            int limit = tenants.partitions(namespace);
            // Nothing need be counted while the whole cluster is within the limit.
            if (gained == 0 || image.load().partitions() + gained <= limit) {
                return;
            }
            long total = count(image, namespace) + gained;
            if (total > limit) {
                throw new MillraceException(
                                ErrorReason.ERROR_REASON_TOO_MANY_PARTITIONS,
                                "the topics of namespace " + namespace + " would have " + total
                                        + " partitions, and may have " + limit
                                        + "; delete some, or raise the limit in the chart's security.tenants")
                        .with("scope", "tenant_partitions")
                        .with("limit", limit);
            }
        });
    }

    private Optional<String> payer(ClusterImage image, TopicImage topic) {
        TopicOwner owner = topic.record().getOwner();
        if (owner.getOwnership() == Ownership.OWNERSHIP_APPLIED) {
            return Optional.of(owner.getNamespace()).filter(tenants::isTenant);
        }
        // What precedes any name's first dot could be a namespace, but only one with a policy has clients.
        return tenants.holderOf(topic.name())
                .filter(namespace -> !image.policiesOf(namespace).isEmpty());
    }

    /** A topic with one of a tenant's prefixes counts already, whoever owns it. */
    private int adopted(ClusterImage image, TopicImage topic, String namespace) {
        TopicImage before = image.findLive(topic.name());
        return before != null && tenants.mayClaimAny(namespace) && !isOwnedBy(namespace, before)
                ? before.partitions().size()
                : 0;
    }

    private static boolean isOwnedBy(String namespace, TopicImage topic) {
        return topic.record().getOwner().getNamespace().equals(namespace);
    }

    private long count(ClusterImage image, String namespace) {
        Stream<TopicImage> topics = tenants.mayClaimAny(namespace)
                ? image.liveTopicsById().stream().filter(topic -> isOwnedBy(namespace, topic))
                : tenants.disjointPrefixes(namespace).stream().flatMap(image::liveTopicsStartingWith);
        return topics.mapToLong(topic -> topic.partitions().size()).sum();
    }
}
