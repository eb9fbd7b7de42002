package io.millrace.tests.ecosystem.comparison;

import static io.millrace.tests.ecosystem.comparison.Side.creation;
import static io.millrace.tests.ecosystem.comparison.Side.topic;

import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableReplicaAssignment;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData.Cursor;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData.TopicRequest;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;

/** Creates, describes, grows and deletes topics. */
record TopicScript(Side side) implements Runnable {
    @Override
    public void run() {
        creating();
        describing();
        growing();
        deleting();
    }

    private void creating() {
        create("with three partitions", topic("t-a", 3, 1));
        side.note("Create a topic with defaults", side.change(7, creation(topic("t-b", -1, -1))), "numPartitions");
        side.note("Create a topic in the oldest version", side.change(2, creation(topic("t-old", 1, 1))));
        create("that exists", topic("t-a", 3, 1));
        create("without partitions", topic("t-x", 0, 1));
        create("with negative partitions", topic("t-x", -2, 1));
        create("without replicas", topic("t-x", 1, 0));
        create("with more replicas than brokers", topic("t-x", 1, 8));
        create("twice in one request", topic("t-x", 1, 1), topic("t-x", 2, 1));
        for (String name : List.of("", "..", "a b", "caf\u00e9", "n".repeat(250))) {
            create("named '" + name + "'", topic(name, 1, 1));
        }
        create("with a dot", topic("t.c", 1, 1));
        create("whose name differs from another's only in `.` and `_`", topic("t_c", 1, 1));
        CreatableTopic placed = topic("t-placed", -1, -1);
        placed.assignments().add(new CreatableReplicaAssignment().setBrokerIds(List.of(0)));
        create("with replicas placed by hand", placed);

        side.note(
                "Validate a topic",
                side.change(7, creation(topic("t-x", 2, 1)).setValidateOnly(true)),
                "numPartitions");
        side.note(
                "Validate a topic that exists",
                side.ask(7, creation(topic("t-a", 2, 1)).setValidateOnly(true)));
        side.note("Look up a topic that was never created", side.metadata("t-x"));
        side.note("Look up an invalid name", side.metadata("a b"));
    }

    private void describing() {
        String[] page = {"name", "partitionIndex", "isInternal", "topicAuthorizedOperations", "nextCursor"};
        side.note("Describe topics", side.ask(0, description("t-b", "t-a")), page);
        side.note("Describe a page", side.ask(0, description("t-b", "t-a").setResponsePartitionLimit(2)), page);
        side.note(
                "Describe a whole topic's page",
                side.ask(0, description("t-b", "t-a").setResponsePartitionLimit(3)),
                page);
        Cursor cursor = new Cursor().setTopicName("t-a").setPartitionIndex(2);
        side.note(
                "Describe the next page", side.ask(0, description("t-b", "t-a").setCursor(cursor)), page);
        side.note(
                "Describe from a foreign cursor", side.ask(0, description("t-b").setCursor(cursor)));
        side.note("Describe an unknown topic", side.ask(0, description("t-x")));
        side.note("Describe an invalid name", side.ask(0, description("a b")));
        side.note(
                "Describe the cluster",
                side.ask(2, new DescribeClusterRequestData().setIncludeClusterAuthorizedOperations(true)),
                "endpointType");
        side.note("Describe the controllers", side.ask(2, new DescribeClusterRequestData().setEndpointType((byte) 2)));
        var moves = new ListPartitionReassignmentsRequestData.ListPartitionReassignmentsTopics()
                .setName("t-x")
                .setPartitionIndexes(List.of(0));
        side.note(
                "List moves",
                side.ask(0, new ListPartitionReassignmentsRequestData().setTopics(List.of(moves))),
                "topics");
        byte any = 1;
        var acls = new DescribeAclsRequestData()
                .setResourceTypeFilter(any)
                .setPatternTypeFilter(any)
                .setOperation(any)
                .setPermissionType(any);
        side.note("Describe ACLs", side.ask(3, acls));
    }

    private void growing() {
        side.note("Validate growth", side.change(3, growth("t-a", 9).setValidateOnly(true)));
        side.note("Grow a topic", side.change(3, growth("t-a", 5)));
        side.note("Grow to the same size", side.change(3, growth("t-a", 5)));
        side.note("Shrink a topic", side.change(0, growth("t-a", 4)));
        side.note("Grow an unknown topic", side.change(3, growth("t-x", 2)));
        side.note("Grow an invalid name", side.change(3, growth("a b", 2)));
        side.note(
                "Count partitions",
                side.metadata("t-a").json().findValues("partitionIndex").size());
    }

    private void deleting() {
        Uuid id = Uuid.fromString(side.metadata("t-b").get("topicId").asText());
        delete("by name and id at once", new DeleteTopicState().setName("t-b").setTopicId(id));
        delete("by neither name nor id", new DeleteTopicState());
        delete("by id", new DeleteTopicState().setTopicId(id));
        delete("by an unknown id", new DeleteTopicState().setTopicId(id));
        delete("twice in one request", new DeleteTopicState().setName("t-a"), new DeleteTopicState().setName("t-a"));
        delete("by name", new DeleteTopicState().setName("t-a"));
        delete("that is unknown", new DeleteTopicState().setName("t-a"));
        delete("by an invalid name", new DeleteTopicState().setName("a b"));
        side.note(
                "Delete a topic in the oldest version",
                side.change(
                        1,
                        new DeleteTopicsRequestData()
                                .setTopicNames(List.of("t-old"))
                                .setTimeoutMs(60_000)));
        side.note("Look up a deleted topic", side.metadata("t-a"));
        create("again after deleting it", topic("t-b", 2, 1));
        side.note(
                "A recreated topic keeps its id",
                side.metadata("t-b").get("topicId").asText().equals(id.toString()));
    }

    private void create(String how, CreatableTopic... topics) {
        side.note("Create a topic " + how, side.change(7, creation(topics)));
    }

    private void delete(String how, DeleteTopicState... topics) {
        side.note(
                "Delete a topic " + how,
                side.change(
                        6,
                        new DeleteTopicsRequestData().setTopics(List.of(topics)).setTimeoutMs(60_000)),
                "name");
    }

    private static DescribeTopicPartitionsRequestData description(String... names) {
        return new DescribeTopicPartitionsRequestData()
                .setTopics(Arrays.stream(names)
                        .map(name -> new TopicRequest().setName(name))
                        .toList());
    }

    private static CreatePartitionsRequestData growth(String name, int count) {
        var request = new CreatePartitionsRequestData().setTimeoutMs(60_000);
        request.topics()
                .add(new CreatePartitionsTopic().setName(name).setCount(count).setAssignments(null));
        return request;
    }
}
