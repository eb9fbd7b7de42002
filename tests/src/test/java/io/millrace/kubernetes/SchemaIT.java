package io.millrace.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.crd.TopicResource;
import io.millrace.operator.resources.Pages;
import io.millrace.tests.CommandResult;
import io.millrace.tests.Eventually;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What the API server refuses and serves by the resources' definitions alone, with no operator running. */
class SchemaIT {
    private static ControlPlane plane;

    @BeforeAll
    static void start() {
        plane = ControlPlane.startApiServerOnly();
        plane.kubectl("apply", "-f", "deploy/crds").run().succeeded();
        plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
                .run()
                .succeeded();
    }

    @AfterAll
    static void stop() {
        plane.close();
    }

    @Test
    void aListOfSeveralPagesIsReadWhole() {
        plane.kubectl("create", "namespace", "paged").run().succeeded();
        var topics = plane.client().resources(TopicResource.class).inNamespace("paged");
        List<String> names =
                IntStream.range(0, 101).mapToObj(index -> "t" + index).toList();
        for (String name : names) {
            TopicResource topic = new TopicResource();
            topic.getMetadata().setName(name);
            topics.resource(topic).create();
        }

        assertThat(Pages.list(topics))
                .extracting(TopicResource::claimedName)
                .containsExactlyInAnyOrderElementsOf(names);
    }

    @Test
    void acceptsEveryFieldAndEveryWayOfWritingIt() {
        List<String> specs = List.of(
                "{}",
                """
                {cluster: millrace/millrace, topicName: shop.Orders_v1, partitions: 1, replicas: 3,
                 minInSyncReplicas: 2, cleanup: [Delete, Compact], retention: {time: 7d, bytes: 100Gi},
                 segment: {time: 1d, bytes: 128Mi}, compaction: {tombstoneRetention: 1d, minLag: 0s, maxLag: 7d},
                 tiering: {enabled: true, localRetention: {time: 12h, bytes: 10Gi}}, durability: Fsync,
                 timestampType: LogAppendTime, maxBatchBytes: 1Mi, uncleanLeaderElection: false,
                 kafkaConfigs: {preallocate: 'true'}, deletionPolicy: Retain}""".replace('\n', ' '),
                "{retention: {time: forever, bytes: unlimited}}",
                "{retention: {time: 1d2h3m4s5ms, bytes: 107374182400}}",
                "{retention: {time: 1ms, bytes: 1.5G}, segment: {time: 100ms, bytes: 1024}, maxBatchBytes: 32Mi}",
                "{retention: {bytes: '1e9'}, segment: {time: 1s5ms, bytes: 1Gi}, maxBatchBytes: '2048'}");
        apply(numbered("Topic", "good", specs)).succeeded();
        plane.kubectl("apply", "--dry-run=server", "-f", "examples/topic.yaml")
                .run()
                .succeeded();
    }

    @Test
    void refusesABadValueAndSaysWhatIsRight() {
        Map<String, String> errors = new LinkedHashMap<>();
        errors.put("{retention: {time: 7 days}}", "must be forever or a duration above zero, written like 500ms");
        errors.put("{retention: {time: 0s}}", "spec.retention.time");
        errors.put("{retention: {time: ''}}", "spec.retention.time");
        errors.put("{retention: {time: 30m1h}}", "spec.retention.time");
        errors.put("{retention: {bytes: 10GB}}", "must be unlimited or a size above zero, written like 1048576");
        errors.put("{retention: {bytes: 100m}}", "spec.retention.bytes");
        errors.put("{retention: {bytes: -1}}", "spec.retention.bytes");
        errors.put("{tiering: {localRetention: {time: soon}}}", "spec.tiering.localRetention.time");
        errors.put("{segment: {time: 99ms}}", "at least 100ms");
        errors.put("{segment: {time: forever}}", "at least 100ms");
        errors.put("{segment: {bytes: 2Gi}}", "from 1Ki to 1Gi");
        errors.put("{maxBatchBytes: 1023}", "from 1Ki to 32Mi");
        errors.put("{compaction: {maxLag: 0s}}", "spec.compaction.maxLag");
        errors.put("{replicas: 2, minInSyncReplicas: 3}", "must not be above replicas");
        errors.put("{partitions: 0}", "spec.partitions");
        errors.put("{partitions: 10001}", "spec.partitions");
        errors.put("{replicas: 10}", "spec.replicas");
        errors.put("{cleanup: []}", "spec.cleanup");
        errors.put("{cleanup: [Delete, Delete]}", "must not list a policy twice");
        errors.put("{durability: fsync}", "\"Fsync\"");
        errors.put("{topicName: a/b}", "must be ASCII letters");
        errors.put("{topicName: __consumer_offsets}", "is reserved");
        errors.put("{cluster: millrace}", "namespace/name");
        errors.put("{partition: 3}", "unknown field \"spec.partition\"");
        assertRefused("Topic", errors);
    }

    @Test
    void acceptsEveryFieldOfAGroup() {
        List<String> specs = List.of(
                "null",
                "{cluster: a/b, groupId: Billing v2, topics: [a, B_], mode: Queue, assignor: RoundRobin, paused: true}",
                "{leaseTime: 12h, maxDeliveries: 10000, deadLetterTopic: a.dead, maxInFlight: 1}",
                "{startFrom: Latest, onOutOfRange: Fail, sessionTimeout: 30m, processingTimeout: 1d}",
                "{sessionTimeout: 1s, processingTimeout: 100ms, reset: {number: 1, position: Earliest, topics: [a]}}",
                "{reset: {number: 2, time: 2026-12-01T00:00:00.5+02:00}}",
                "{reset: {number: 3, offsets: [{topic: a, partition: 0, offset: 5000000000}]}}");
        apply(numbered("ConsumerGroup", "good", specs)).succeeded();
        plane.kubectl("apply", "--dry-run=server", "-f", "examples/group.yaml")
                .run()
                .succeeded();
        for (String change : List.of("{groupId: other}", "{}")) {
            assertThat(apply(resource("ConsumerGroup", "good1", change)).stderr())
                    .contains("a group's name cannot be changed");
        }
    }

    @Test
    void refusesABadValueOfAGroup() {
        String offset = "{topic: a, partition: 0, offset: 1}";
        Map<String, String> errors = new LinkedHashMap<>();
        errors.put("{groupId: ''}", "spec.groupId");
        errors.put("{groupId: \"a\\tb\"}", "no control characters");
        errors.put("{groupId: " + "é".repeat(128) + "}", "at most 255 bytes");
        errors.put("{topics: [a, b/c]}", "spec.topics[1]");
        errors.put("{topics: [__consumer_offsets]}", "is reserved");
        errors.put("{assignor: sticky}", "\"Sticky\"");
        errors.put("{sessionTimeout: 999ms}", "from 1s to 30m");
        errors.put("{sessionTimeout: 1d}", "from 1s to 30m");
        errors.put("{processingTimeout: 24h1s}", "from 100ms to 1d");
        errors.put("{processingTimeout: soon}", "from 100ms to 1d");
        errors.put("{leaseTime: 999ms}", "from 1s to 12h");
        errors.put("{maxDeliveries: 0}", "spec.maxDeliveries");
        errors.put("{maxInFlight: 1000001}", "spec.maxInFlight");
        errors.put("{deadLetterTopic: b/c}", "spec.deadLetterTopic");
        errors.put("{reset: {position: Latest}}", "spec.reset.number");
        errors.put("{reset: {number: 0, position: Latest}}", "spec.reset.number");
        errors.put("{reset: {number: 1}}", "exactly one of");
        errors.put("{reset: {number: 1, position: Latest, time: 2026-12-01T00:00:00Z}}", "exactly one of");
        errors.put("{reset: {number: 1, time: yesterday}}", "date-time");
        errors.put("{reset: {number: 1, time: 1969-12-01T00:00:00Z}}", "before 1970");
        errors.put("{reset: {number: 1, offsets: [%1$s, %1$s]}}".formatted(offset), "Duplicate");
        errors.put("{reset: {number: 1, offsets: [%s], topics: [a]}}".formatted(offset), "not with offsets");
        errors.put("{reset: {number: 1, offsets: [{topic: a, offset: 1}]}}", "partition: Required");
        assertRefused("ConsumerGroup", errors);
    }

    @Test
    void refusesABadValueOfAPolicy() {
        Map<String, String> errors = new LinkedHashMap<>();
        errors.put("null", "needs a spec");
        errors.put("{rules: []}", "spec.identities: Required");
        errors.put("{identities: [alice]}", "must be serviceaccount:NAMESPACE/NAME");
        errors.put("{identities: ['user:a'], rules: [{topics: [a]}]}", "allow: Required");
        errors.put("{identities: ['user:a'], rules: [{allow: [Read], topics: [a]}]}", "\"Consume\"");
        errors.put("{identities: ['user:a'], quota: {produceBytesPerSecond: 10MB}}", "must be a size above zero");
        errors.put("{identities: ['user:a'], quota: {streams: 0}}", "spec.quota.streams");
        assertRefused("AccessPolicy", errors);
    }

    private static void assertRefused(String kind, Map<String, String> errors) {
        List<String> specs = List.copyOf(errors.keySet());

        CommandResult result = apply(numbered(kind, "bad", specs));

        assertThat(result.stdout()).as("what was created").isEmpty();
        List<String> refusals = List.of(result.stderr().split("(?m)^(?=Error from server)"));
        assertThat(refusals).hasSameSizeAs(specs);
        for (int i = 0; i < specs.size(); i++) {
            assertThat(refusals.get(i)).as(specs.get(i)).contains(errors.get(specs.get(i)));
        }
    }

    @Test
    void refusesFewerPartitionsAlsoByWayOfLeavingThemOut() {
        apply(topic("grows", "{partitions: 6}")).succeeded();
        assertThat(apply(topic("grows", "{partitions: 5}")).stderr()).contains("partitions may only grow");
        apply(topic("grows", "{partitions: 7}")).succeeded();
        plane.kubectl("patch", "topic/grows", "--subresource=status", "--type=merge")
                .args("-p", "{\"status\": {\"partitions\": 7}}")
                .run()
                .succeeded();
        apply(topic("grows", "{}")).succeeded();
        assertThat(apply(topic("grows", "{partitions: 6}")).stderr()).contains("partitions may only grow");
    }

    @Test
    void refusesEveryWayOfChangingTheName() {
        apply(topic("named", "{topicName: Orders}") + topic("plain", "null")).succeeded();
        for (String change : List.of(
                topic("named", "{topicName: Bills}"),
                topic("named", "{}"),
                topic("named", "null"),
                topic("plain", "{topicName: Bills}"))) {
            assertThat(apply(change).stderr()).as(change).contains("a topic's name cannot be changed");
        }
        apply(topic("plain", "{topicName: plain}")).succeeded();
    }

    @Test
    void explainsItsFields() {
        Eventually.holds(() -> assertThat(
                        plane.kubectl("explain", "topic.spec.retention").run().stdout())
                .contains("How long a record is kept", "How many bytes of each partition"));
    }

    private static String numbered(String kind, String stem, List<String> specs) {
        return IntStream.range(0, specs.size())
                .mapToObj(i -> resource(kind, stem + i, specs.get(i)))
                .collect(Collectors.joining());
    }

    private static String topic(String name, String spec) {
        return resource("Topic", name, spec);
    }

    private static String resource(String kind, String name, String spec) {
        return "---\n{apiVersion: millrace.io/v1, kind: %s, metadata: {name: %s}, spec: %s}\n"
                .formatted(kind, name, spec);
    }

    private static CommandResult apply(String yaml) {
        return plane.kubectl("apply", "-f", "-").stdin(yaml).run();
    }
}
