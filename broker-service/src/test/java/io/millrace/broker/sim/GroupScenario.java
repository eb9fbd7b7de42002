package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.api.MillraceException;
import io.millrace.api.TopicNames;
import io.millrace.broker.coordination.Terms;
import io.millrace.broker.core.GroupAdministration;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.Acks;
import io.millrace.v1.ApplyGroupRequest;
import io.millrace.v1.ApplyGroupResponse;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.CommittedOffset;
import io.millrace.v1.Delivery;
import io.millrace.v1.DescribeGroupRequest;
import io.millrace.v1.DescribeGroupResponse;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.FetchOffsetsRequest;
import io.millrace.v1.GroupSpec;
import io.millrace.v1.Join;
import io.millrace.v1.ResetGroupRequest;
import io.millrace.v1.ResetGroupResponse;
import io.millrace.v1.ResetTarget;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;

/** The words in which scripted tests of the group "g" are written. */
abstract class GroupScenario extends ClusterScenario {
    private final List<SimulatedConsume> streams = new ArrayList<>();

    static Join.Builder member(String... topics) {
        return Join.newBuilder().setGroup("g").addAllTopics(List.of(topics));
    }

    @AfterEach
    void noStreamKeepsMemory() {
        world.advance(15_000);
        assertThat(streams).filteredOn(stream -> !stream.isAbandoned()).allMatch(stream -> stream.reservedBytes() == 0);
    }

    void start(long seed, int partitions) {
        start(seed, threeReplicas().setPartitions(partitions));
        cluster.provideOffsets();
        cluster.awaitMetadata();
    }

    /** A member that acknowledges only when told to. */
    SimulatedConsume idle(BrokerHost broker, Join.Builder join) {
        streams.add(new SimulatedConsume(world, broker.running(), join.build()));
        return streams.getLast();
    }

    /** One that acknowledges each delivery as it comes. */
    SimulatedConsume working(BrokerHost broker, Join.Builder join) {
        SimulatedConsume stream = idle(broker, join);
        return stream.observe(_ -> {}, response -> {
            if (response.hasDelivery()) {
                Delivery delivery = response.getDelivery();
                stream.ack(delivery.getTopic(), delivery.getPartition(), delivery.getNextOffset());
            }
        });
    }

    void produce(String topic, int index, String... values) {
        PartitionHistory target = cluster.history.partitions().stream()
                .filter(each -> each.index == index
                        && each.topicId.equals(cluster.image().liveIds().get(topic)))
                .findFirst()
                .orElseThrow();
        cluster.awaitMetadata();
        CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
        anyBroker().write(target, Values.batchOf(List.of(values)).build(), Acks.ACKS_ALL, outcome::complete);
        assertThat(cluster.await(outcome)).isInstanceOf(WriteOutcome.Written.class);
    }

    <T> T call(Function<GroupAdministration, CompletableFuture<T>> call) {
        RunningBroker broker = anyBroker();
        return cluster.await(broker.call(() -> call.apply(broker.core.groups())));
    }

    DescribeGroupResponse describe() {
        return call(groups ->
                groups.describe(DescribeGroupRequest.newBuilder().setGroup("g").build()));
    }

    List<Long> offsets() {
        return call(groups -> groups.fetch(
                        FetchOffsetsRequest.newBuilder().setGroup("g").build()))
                .getOffsetsList()
                .stream()
                .map(CommittedOffset::getOffset)
                .toList();
    }

    ResetGroupResponse reset(ResetTarget.Builder target) {
        return call(groups -> groups.reset(
                ResetGroupRequest.newBuilder().setGroup("g").setTarget(target).build()));
    }

    ApplyGroupResponse apply(GroupSpec.Builder spec) {
        return call(groups -> groups.apply(
                ApplyGroupRequest.newBuilder().setGroup("g").setSpec(spec).build()));
    }

    PartitionHistory offsetsPartition() {
        List<PartitionHistory> all = cluster.history.partitions().stream()
                .filter(each -> each.topicName.equals(TopicNames.CONSUMER_OFFSETS))
                .toList();
        return all.get(Terms.partitionOf("g", all.size()));
    }

    BrokerHost coordinator() {
        return cluster.broker(offsetsPartition().record().getLeader());
    }

    /** A broker that is not the coordinator, and whose number among those is {@code nth}. */
    BrokerHost bystander(int nth) {
        return cluster.broker((coordinator().id + 1 + nth) % 3);
    }

    void isolate(BrokerHost broker) {
        IntStream.range(0, SimulatedNetwork.HOSTS)
                .filter(host -> host != broker.id)
                .forEach(host -> cut(broker, host));
    }

    void untilHolding(SimulatedConsume stream, int partitions) {
        until(
                partitions + " partitions for a member",
                () -> !stream.assignment().getMemberId().isEmpty()
                        && stream.assignment().getPartitionsCount() == partitions
                        && stream.assignment().getRevokingCount() == 0);
    }

    void untilSent(SimulatedConsume stream, String... values) {
        until(List.of(values) + " for a member", () -> stream.values().size() >= values.length);
        world.advance(500);
        assertThat(stream.values()).containsExactly(values);
    }

    void untilEnded(SimulatedConsume stream, ErrorReason reason) {
        until("the end of a stream", stream::hasEnded);
        assertThat(stream.failure().reason()).isEqualTo(reason);
    }

    void assertRefused(ErrorReason reason, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        MillraceException.class, why -> assertThat(why.reason()).isEqualTo(reason));
    }

    private RunningBroker anyBroker() {
        return world.anyOf(cluster.brokers.stream().filter(BrokerHost::isUp).toList())
                .running();
    }

    /** The group has read to offset 3 in the first leader epoch, of which the log has only offset 0. */
    void startWithARewrittenLog(long seed) {
        start(seed, 1);
        produce("t", 0, "kept");
        elect(election -> election.setBrokerId(b.id));
        untilLeaderIsNot(a);
        produce("t", 0, "new 1", "new 2", "new 3");
        CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder().setGroup("g");
        commit.addOffsetsBuilder().setTopic("t").setOffset(3).setLeaderEpoch(0);
        call(groups -> groups.commit(commit.build()));
    }
}
