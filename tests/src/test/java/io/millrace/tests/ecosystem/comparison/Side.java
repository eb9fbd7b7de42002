package io.millrace.tests.ecosystem.comparison;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.Eventually;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;

/** One of the two clusters that the scripts run against, and what it has answered at each step. */
final class Side {
    /** What every client waits out, and only timing decides. */
    private static final Set<Errors> PASSING = EnumSet.of(
            Errors.COORDINATOR_LOAD_IN_PROGRESS,
            Errors.COORDINATOR_NOT_AVAILABLE,
            Errors.NOT_COORDINATOR,
            Errors.CONCURRENT_TRANSACTIONS,
            Errors.LEADER_NOT_AVAILABLE,
            Errors.OFFSET_NOT_AVAILABLE,
            Errors.NOT_LEADER_OR_FOLLOWER);

    private final InetSocketAddress bootstrap;
    private final boolean showsChangesLate;
    private final Map<String, String> results = new LinkedHashMap<>();
    private int barriers;

    Side(String address, boolean showsChangesLate) {
        String[] parts = address.split(":", 2);
        bootstrap = new InetSocketAddress(parts[0], Integer.parseInt(parts[1]));
        this.showsChangesLate = showsChangesLate;
    }

    Map<String, String> results() {
        return results;
    }

    void note(String step, Object result) {
        assertThat(results.put(step, result.toString())).as(step).isNull();
    }

    Reply note(String step, Reply reply) {
        return note(step, reply, new String[0]);
    }

    Reply note(String step, Reply reply, String... fields) {
        note(step, reply.summary(fields));
        return reply;
    }

    Reply ask(int version, ApiMessage request) {
        return until(() -> Wire.send(bootstrap, version, request).get(), Side::isFinal);
    }

    /** Asks for a change of the metadata, and waits until later calls see it. */
    Reply change(int version, ApiMessage request) {
        Reply reply = ask(version, request);
        if (showsChangesLate && reply.errors().isEmpty()) {
            // Kafka's broker applies changes in order, and has finished with one once it shows the next but one.
            for (int i = 0; i < 2; i++) {
                String barrier = "barrier-" + barriers++;
                ask(7, creation(topic(barrier, 1, 1)));
                until(() -> metadata(barrier), found -> found.errors().isEmpty());
            }
        }
        return reply;
    }

    /** Asks the leader of the topic's first partition, or any broker if there is no such topic. */
    Reply askLeader(String topic, int version, ApiMessage request) {
        return until(() -> Wire.send(leader(topic), version, request).get(), Side::isFinal);
    }

    Reply askGroup(String group, int version, ApiMessage request) {
        return until(() -> Wire.send(coordinator(group, 0), version, request).get(), Side::isFinal);
    }

    Reply askTransaction(String id, int version, ApiMessage request) {
        return until(() -> Wire.send(coordinator(id, 1), version, request).get(), Side::isFinal);
    }

    InetSocketAddress coordinator(String key, int type) {
        Reply found =
                ask(4, new FindCoordinatorRequestData().setKeyType((byte) type).setCoordinatorKeys(List.of(key)));
        return found.errors().isEmpty()
                ? new InetSocketAddress(
                        found.get("host").asText(), found.get("port").asInt())
                : bootstrap;
    }

    Reply metadata(String topic) {
        return ask(
                12,
                new MetadataRequestData()
                        .setAllowAutoTopicCreation(false)
                        .setTopics(List.of(new MetadataRequestTopic().setName(topic))));
    }

    /** Creates a topic that a script needs, with one partition. */
    String given(String name, String... configs) {
        assertThat(change(7, creation(topic(name, 1, -1, configs))).errors()).isEmpty();
        return name;
    }

    /** Configs are written NAME=VALUE, or NAME for a null value. */
    static CreatableTopic topic(String name, int partitions, int replicas, String... configs) {
        var topic =
                new CreatableTopic().setName(name).setNumPartitions(partitions).setReplicationFactor((short) replicas);
        for (String config : configs) {
            topic.configs()
                    .add(new CreatableTopicConfig().setName(nameIn(config)).setValue(valueIn(config)));
        }
        return topic;
    }

    static CreateTopicsRequestData creation(CreatableTopic... topics) {
        var request = new CreateTopicsRequestData();
        Collections.addAll(request.topics(), topics);
        return request;
    }

    static String nameIn(String config) {
        return config.split("=", 2)[0];
    }

    static String valueIn(String config) {
        return config.contains("=") ? config.split("=", 2)[1] : null;
    }

    static Reply until(Supplier<Reply> call, Predicate<Reply> isAwaited) {
        var last = new AtomicReference<>(call.get());
        if (!isAwaited.test(last.get())) {
            Eventually.holds(() -> {
                last.set(call.get());
                assertThat(last.get()).matches(isAwaited);
            });
        }
        return last.get();
    }

    private InetSocketAddress leader(String topic) {
        Reply found = metadata(topic);
        var leader = ((MetadataResponseData) found.message())
                .brokers()
                .find(found.get("leaderId").asInt(-1));
        return leader == null ? bootstrap : new InetSocketAddress(leader.host(), leader.port());
    }

    private static boolean isFinal(Reply reply) {
        return Collections.disjoint(reply.errors(), PASSING);
    }
}
