package io.millrace.tests.kafka;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.millrace.tests.Cluster;
import io.millrace.tests.Eventually;
import io.millrace.v1.AdminServiceGrpc;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.CreateTopicRequest;
import io.millrace.v1.DescribeTopicRequest;
import io.millrace.v1.GroupServiceGrpc;
import io.millrace.v1.PartitionDescription;
import io.millrace.v1.TopicSpec;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Three brokers for the tests of the Kafka door, which keep to topics and groups of their own. It ends with the JVM. A
 * test may kill any broker but 0, and must then {@link #heal} the cluster.
 */
public final class KafkaDoor {
    private static final AtomicInteger NAMES = new AtomicInteger();
    private static Cluster cluster;
    private static ManagedChannel channel;

    private KafkaDoor() {}

    public static synchronized Cluster cluster() {
        if (cluster == null) {
            cluster = Cluster.start(3);
            channel = Grpc.newChannelBuilder(cluster.broker(0).address(), InsecureChannelCredentials.create())
                    .proxyDetector(_ -> null)
                    .build();
        }
        return cluster;
    }

    public static String bootstrap() {
        return cluster().kafkaAddresses();
    }

    /** Returns a name that no other test has. */
    public static String newName() {
        return "door-" + NAMES.incrementAndGet();
    }

    /** Creates a topic with three replicas through the native door, and returns its name. */
    public static String topic(int partitions) {
        return topic(TopicSpec.newBuilder().setPartitions(partitions));
    }

    public static String topic(TopicSpec.Builder spec) {
        String name = newName();
        admin().createTopic(CreateTopicRequest.newBuilder()
                .setName(name)
                .setSpec(spec)
                .build());
        return name;
    }

    public static List<PartitionDescription> partitions(String topic) {
        return admin().describeTopic(
                        DescribeTopicRequest.newBuilder().setName(topic).build())
                .getPartitionsList();
    }

    /** Starts the brokers that do not run, and waits until they are in sync for a topic. */
    public static void heal(String topic) {
        cluster().launch();
        cluster().awaitReady();
        Eventually.holds(() -> assertThat(partitions(topic))
                .allSatisfy(partition -> assertThat(partition.getIsrList()).hasSize(3)));
    }

    /** The native door of broker 0. */
    public static AdminServiceGrpc.AdminServiceBlockingStub admin() {
        cluster();
        return AdminServiceGrpc.newBlockingStub(channel).withDeadlineAfter(60, SECONDS);
    }

    public static BrokerServiceGrpc.BrokerServiceBlockingStub nativeBroker() {
        cluster();
        return BrokerServiceGrpc.newBlockingStub(channel).withDeadlineAfter(60, SECONDS);
    }

    public static GroupServiceGrpc.GroupServiceBlockingStub groups() {
        cluster();
        return GroupServiceGrpc.newBlockingStub(channel).withDeadlineAfter(60, SECONDS);
    }
}
