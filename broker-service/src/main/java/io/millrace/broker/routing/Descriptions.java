package io.millrace.broker.routing;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.LogReader;
import io.millrace.broker.replication.LocalState;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.replication.Slot;
import io.millrace.controller.image.BrokerLoad;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TopicState;
import io.millrace.v1.DescribeClusterResponse;
import io.millrace.v1.DescribeTopicResponse;
import io.millrace.v1.ListTopicsRequest;
import io.millrace.v1.ListTopicsResponse;
import io.millrace.v1.LookupTopicResponse;
import io.millrace.v1.PartitionDescription;
import java.util.Comparator;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** Answers questions about topics and the cluster from what this broker knows. */
public final class Descriptions {
    private static final int DEFAULT_PAGE_SIZE = 1_000;
    private static final int MAX_PAGE_SIZE = 5_000;

    private final Replicas replicas;
    private final LongSupplier controllerEpoch;

    public Descriptions(Replicas replicas, LongSupplier controllerEpoch) {
        this.replicas = replicas;
        this.controllerEpoch = controllerEpoch;
    }

    public LookupTopicResponse lookup(String name) {
        LocalState state = replicas.state();
        TopicImage topic = state.topic(name, "").image();
        LookupTopicResponse.Builder response = LookupTopicResponse.newBuilder()
                .setTopicId(topic.id())
                .setMaxBatchBytes(topic.spec().getMaxBatchBytes());
        topic.partitions().forEach(partition -> response.addLeaders(partition.getLeader()));
        state.image().brokers().values().stream()
                .map(BrokerRecord::getAddress)
                .filter(address -> response.getLeadersList().contains(address.getId()))
                .forEach(response::addBrokers);
        return response.build();
    }

    public ListTopicsResponse list(ListTopicsRequest request) {
        ClusterImage image = replicas.state().requireServing().image();
        if (request.getPageSize() < 0) {
            throw MillraceException.invalidField(
                    "page_size", "is " + request.getPageSize() + "; it must not be negative");
        }
        int pageSize = request.getPageSize() == 0 ? DEFAULT_PAGE_SIZE : Math.min(request.getPageSize(), MAX_PAGE_SIZE);
        String after = request.getPageToken();
        Stream<TopicImage> topics = request.getDeleted()
                ? image.topics().values().stream()
                        .filter(topic -> topic.state() == TopicState.TOPIC_STATE_TRASHED)
                        .filter(topic -> pageToken(topic).compareTo(after) > 0)
                        .sorted(Comparator.comparing(Descriptions::pageToken))
                : image.liveIds().tailMap(after, false).values().stream().map(image::topic);
        List<TopicImage> page = topics.limit(pageSize + 1L).toList();
        ListTopicsResponse.Builder response = ListTopicsResponse.newBuilder();
        page.stream().limit(pageSize).forEach(topic -> response.addTopics(topic.describe()));
        if (page.size() > pageSize) {
            response.setNextPageToken(pageToken(page.get(pageSize - 1)));
        }
        return response.build();
    }

    /** Names repeat in the trash. A space sorts before every character of a name, so the order stays by name. */
    private static String pageToken(TopicImage topic) {
        return topic.name() + " " + topic.id();
    }

    public DescribeTopicResponse describe(String name) {
        LocalTopic topic = replicas.state().topic(name, "");
        DescribeTopicResponse.Builder response =
                DescribeTopicResponse.newBuilder().setTopic(topic.image().describe());
        for (PartitionRecord partition : topic.image().partitions()) {
            PartitionDescription.Builder description = PartitionDescription.newBuilder()
                    .setPartition(partition.getPartition())
                    .setLeader(partition.getLeader())
                    .setLeaderEpoch(partition.getLeaderEpoch())
                    .addAllReplicas(partition.getReplicasList())
                    .addAllIsr(partition.getIsrList());
            switch (topic.slot(partition.getPartition())) {
                case Slot.Open(Replica replica) -> describeLog(name, replica, description);
                case Slot.Offline offline -> description.setError(offline.why().toError());
                case Slot.Elsewhere() -> {}
            }
            response.addPartitions(description);
        }
        return response.build();
    }

    private static void describeLog(String topic, Replica replica, PartitionDescription.Builder description) {
        LogReader log = replica.log();
        description
                .setLogStartOffset(log.startOffset())
                .setHighWatermark(replica.highWatermark().offset())
                .setLogEndOffset(log.endOffset())
                .setSizeBytes(log.sizeBytes())
                .setSegments(log.segmentCount());
        replica.failure()
                .or(() -> log.firstDamage().map(new ReadErrors(topic, description.getPartition())::damaged))
                .ifPresent(problem -> description.setError(problem.toError()));
    }

    public DescribeClusterResponse cluster() {
        LocalState state = replicas.state().requireServing();
        ClusterImage image = state.image();
        DescribeClusterResponse.Builder response = DescribeClusterResponse.newBuilder()
                .setClusterId(image.clusterId())
                .setControllerEpoch(controllerEpoch.getAsLong())
                .setMetadataVersion(image.version())
                .setTopics(state.topics().size())
                .setPartitions(state.topics().values().stream()
                        .mapToInt(topic -> topic.slots().size())
                        .sum());
        BrokerLoad load = BrokerLoad.of(image);
        image.brokers()
                .forEach((id, broker) -> response.addBrokersBuilder()
                        .setAddress(broker.getAddress())
                        .setRack(broker.getRack())
                        .setVersion(broker.getVersion())
                        .setReplicas(load.replicasOn(id))
                        .setLeaders(load.leadersOn(id)));
        return response.build();
    }
}
