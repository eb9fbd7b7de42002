package io.millrace.broker.kafka.admin;

import io.millrace.broker.kafka.protocol.Apis;
import io.millrace.broker.kafka.protocol.Backing;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.protocol.ApiKeys;

/** The administrative calls that are served. Any broker answers each of them. */
public final class AdminApis {
    private AdminApis() {}

    public static void register(Apis apis, Backing backing) {
        Items items = new Items(backing);
        TopicCalls topics = new TopicCalls(backing, items);
        apis.serve(ApiKeys.CREATE_TOPICS, 2, 7, CreateTopicsRequestData.class, (request, _) -> topics.create(request));
        apis.serve(ApiKeys.DELETE_TOPICS, 1, 6, DeleteTopicsRequestData.class, (request, _) -> topics.delete(request));
        apis.serve(
                ApiKeys.CREATE_PARTITIONS,
                0,
                3,
                CreatePartitionsRequestData.class,
                (request, _) -> topics.grow(request));

        ConfigDescriptions configs = new ConfigDescriptions(backing, items);
        ConfigChanges changes = new ConfigChanges(backing, items);
        apis.serve(
                ApiKeys.DESCRIBE_CONFIGS,
                1,
                4,
                DescribeConfigsRequestData.class,
                (request, _) -> configs.describe(request));
        apis.serve(
                ApiKeys.ALTER_CONFIGS, 0, 2, AlterConfigsRequestData.class, (request, _) -> changes.replace(request));
        apis.serve(
                ApiKeys.INCREMENTAL_ALTER_CONFIGS,
                0,
                1,
                IncrementalAlterConfigsRequestData.class,
                (request, _) -> changes.edit(request));

        PartitionListings partitions = new PartitionListings(backing, items);
        apis.serve(
                ApiKeys.DESCRIBE_TOPIC_PARTITIONS,
                0,
                0,
                DescribeTopicPartitionsRequestData.class,
                (request, _) -> partitions.describe(request));
        apis.serve(
                ApiKeys.LIST_PARTITION_REASSIGNMENTS,
                0,
                0,
                ListPartitionReassignmentsRequestData.class,
                (request, _) -> partitions.moves(request));
        apis.serve(
                ApiKeys.DESCRIBE_LOG_DIRS,
                1,
                5,
                DescribeLogDirsRequestData.class,
                (request, _) -> partitions.sizes(request));

        ClusterCalls cluster = new ClusterCalls(backing);
        apis.serve(
                ApiKeys.DESCRIBE_CLUSTER,
                0,
                2,
                DescribeClusterRequestData.class,
                (request, _) -> cluster.describe(request));
        apis.serve(ApiKeys.DESCRIBE_ACLS, 1, 3, DescribeAclsRequestData.class, (_, _) -> ClusterCalls.acls());
    }
}
