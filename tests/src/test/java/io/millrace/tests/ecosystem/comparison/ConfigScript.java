package io.millrace.tests.ecosystem.comparison;

import static io.millrace.tests.ecosystem.comparison.Side.creation;
import static io.millrace.tests.ecosystem.comparison.Side.nameIn;
import static io.millrace.tests.ecosystem.comparison.Side.topic;
import static io.millrace.tests.ecosystem.comparison.Side.valueIn;

import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigSource;

/** Sets, reads back and removes topics' configs. */
record ConfigScript(Side side) implements Runnable {
    private static final byte TOPIC = ConfigResource.Type.TOPIC.id();
    private static final byte BROKER = ConfigResource.Type.BROKER.id();

    @Override
    public void run() {
        side.given(
                "c-all",
                "cleanup.policy=compact,delete",
                "retention.ms=-1",
                "retention.bytes=5000000",
                "segment.ms=9223372036854775807",
                "segment.bytes=52428800",
                "delete.retention.ms=0",
                "min.compaction.lag.ms=5",
                "max.compaction.lag.ms=9223372036854775807",
                "remote.storage.enable=false",
                "local.retention.ms=1000",
                "local.retention.bytes=2000",
                "flush.messages=1",
                "message.timestamp.type=LogAppendTime",
                "max.message.bytes=2097152",
                "min.insync.replicas=1",
                "unclean.leader.election.enable=true",
                "compression.type=producer",
                "min.cleanable.dirty.ratio=0.01",
                "segment.index.bytes=1024",
                "preallocate=false");
        side.note("Read back every field", set("c-all"));
        side.note("List the configs and their types", list("c-all", _ -> true, one -> one.name() + one.configType()));
        side.note(
                "Replace all configs", side.change(2, replacement("c-all", "retention.ms=77", "segment.jitter.ms=3")));
        side.note("Read back the replacement", set("c-all"));

        side.given("c-few", "cleanup.policy=compact");
        side.note("Read back compact", set("c-few"));
        edit("Set two configs", OpType.SET, "retention.ms= 1000", "index.interval.bytes=512");
        edit("Append to a list", OpType.APPEND, "cleanup.policy=delete,compact");
        edit("Subtract from a list", OpType.SUBTRACT, "cleanup.policy=compact");
        edit("Append to a number", OpType.APPEND, "retention.ms=1");
        edit("Delete configs", OpType.DELETE, "cleanup.policy", "index.interval.bytes", "flush.ms");
        edit("Delete an unknown config", OpType.DELETE, "retention");
        edit("Set a null value", OpType.SET, "retention.ms");
        edit("Set a config twice", OpType.SET, "retention.ms=1", "retention.ms=2");
        edit("Set a good and a bad value", OpType.SET, "retention.ms=9", "segment.ms=-5");
        edit("Set a long minimum lag", OpType.SET, "min.compaction.lag.ms=2592000000");
        side.note(
                "Validate a config",
                side.change(1, edits("c-few", OpType.SET, "retention.ms=5").setValidateOnly(true)));
        side.note("Read back after validating", set("c-few"));
        side.note("Set a config of an unknown topic", side.change(1, edits("c-x", OpType.SET, "retention.ms=5")));
        side.note("Replace the configs of an unknown topic", side.change(0, replacement("c-x")));

        for (String config : List.of(
                "retention=1",
                "retention.ms",
                "retention.ms=soon",
                "retention.ms=-2",
                "retention.ms=0",
                "segment.ms=10",
                "segment.bytes=4096",
                "segment.bytes=2147483647",
                "segment.bytes=2147483648",
                "max.message.bytes=104857600",
                "cleanup.policy=shred",
                "cleanup.policy=",
                "message.timestamp.type=createtime",
                "min.insync.replicas=0",
                "min.insync.replicas=2",
                "min.cleanable.dirty.ratio=2",
                "preallocate=yes",
                "remote.storage.enable=true",
                "compression.type=zip",
                "compression.type=lz4",
                "flush.messages=1000",
                "message.timestamp.after.max.ms=60000",
                "message.format.version=3.0-IV1")) {
            side.note(
                    "Create a topic of one replica with `" + config + "`",
                    side.ask(7, creation(topic("c-x", 1, 1, config)).setValidateOnly(true)));
        }

        side.note(
                "Read one config",
                describe(TOPIC, "c-few", List.of("retention.ms", "none")),
                "name",
                "value",
                "readOnly");
        var again = new DescribeConfigsResource().setResourceType(TOPIC).setResourceName("c-few");
        side.note(
                "Count the answers about a topic that is named three times",
                side.ask(4, new DescribeConfigsRequestData().setResources(List.of(again, again, again)))
                        .get("results")
                        .size());
        side.note("Read the configs of an unknown topic", describe(TOPIC, "c-x", null));
        side.note("Read the configs of an invalid name", describe(TOPIC, "a b", null));
        side.note("Read a broker's config", describe(BROKER, "0", List.of("auto.create.topics.enable")), "value");
        side.note("Read the configs of another broker", describe(BROKER, "77", null));
        side.note("Read the configs of a group", describe(ConfigResource.Type.GROUP.id(), "g", null));
        var ofBroker = edits("0", OpType.SET, "log.retention.ms=1000").setValidateOnly(true);
        ofBroker.resources().forEach(resource -> resource.setResourceType(BROKER));
        side.note("Change a broker's config", side.ask(1, ofBroker));
    }

    private void edit(String step, OpType operation, String... configs) {
        side.note(step, side.change(1, edits("c-few", operation, configs)).summary() + " " + set("c-few"));
    }

    private List<String> set(String topic) {
        return list(
                topic,
                config -> config.configSource() == ConfigSource.TOPIC_CONFIG.id(),
                config -> config.name() + "=" + config.value());
    }

    private List<String> list(
            String topic,
            Predicate<DescribeConfigsResourceResult> filter,
            Function<DescribeConfigsResourceResult, String> spelling) {
        var response =
                (DescribeConfigsResponseData) describe(TOPIC, topic, null).message();
        return response.results().getFirst().configs().stream()
                .filter(filter)
                .map(spelling)
                .sorted()
                .toList();
    }

    private Reply describe(byte type, String name, List<String> keys) {
        var resource = new DescribeConfigsResource()
                .setResourceType(type)
                .setResourceName(name)
                .setConfigurationKeys(keys);
        return side.ask(4, new DescribeConfigsRequestData().setResources(List.of(resource)));
    }

    private static IncrementalAlterConfigsRequestData edits(String topic, OpType operation, String... configs) {
        var resource = new IncrementalAlterConfigsRequestData.AlterConfigsResource()
                .setResourceType(TOPIC)
                .setResourceName(topic);
        for (String config : configs) {
            resource.configs()
                    .add(new IncrementalAlterConfigsRequestData.AlterableConfig()
                            .setName(nameIn(config))
                            .setConfigOperation(operation.id())
                            .setValue(valueIn(config)));
        }
        var request = new IncrementalAlterConfigsRequestData();
        request.resources().add(resource);
        return request;
    }

    private static AlterConfigsRequestData replacement(String topic, String... configs) {
        var resource = new AlterConfigsRequestData.AlterConfigsResource()
                .setResourceType(TOPIC)
                .setResourceName(topic);
        for (String config : configs) {
            resource.configs()
                    .add(new AlterConfigsRequestData.AlterableConfig()
                            .setName(nameIn(config))
                            .setValue(valueIn(config)));
        }
        var request = new AlterConfigsRequestData();
        request.resources().add(resource);
        return request;
    }
}
