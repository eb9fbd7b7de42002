package io.millrace.tests.ecosystem.comparison;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData.JoinGroupRequestProtocol;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData.SyncGroupRequestAssignment;

/** Joins, rebalances and leaves groups, in the classic and the consumer protocol. */
record GroupScript(Side side) implements Runnable {
    private static final String TOPIC = "g-log";
    private static final String[] JOINED = {"generationId", "protocolType", "protocolName", "skipAssignment", "metadata"
    };
    private static final String[] DESCRIBED = {
        "groupState", "protocolType", "protocolData", "clientId", "memberAssignment"
    };

    @Override
    public void run() {
        side.given(TOPIC);
        classic(new Group(side, "g-classic"));
        staticMember(new Group(side, "g-static"));
        consumer(new Group(side, "g-consumer"));
    }

    private void classic(Group group) {
        side.note(
                "Join a group without a name", group.ask(9, join(group, "", "p").setGroupId("")));
        side.note(
                "Join with a session of 10 ms",
                group.ask(9, join(group, "", "p").setSessionTimeoutMs(10)));
        side.note("Join an unknown group as a member", group.ask(9, join(group, "m", "p")));
        side.note("Send a heartbeat to an unknown group", heartbeat(group, "m", 1));
        side.note("Leave an unknown group", leave(group, "m"));
        String first = memberOf(side.note("Join without a member id", group.ask(9, join(group, "", "p"))));
        side.note("Join", group.ask(9, join(group, first, "p")), JOINED);
        side.note("Describe a group that awaits its assignment", group.describe(6), "groupState");
        side.note("Commit before the assignment", group.commit(TOPIC, first, 1, _ -> {}));
        side.note("Sync in another generation", group.ask(5, sync(group, first, 2)));
        side.note("Sync in another protocol", group.ask(5, sync(group, first, 1).setProtocolName("q")));
        side.note("Sync as an unknown member", group.ask(5, sync(group, "m", 1)));
        side.note("Sync", group.ask(5, sync(group, first, 1, first)), "assignment");
        side.note("Describe a stable group", group.describe(6), DESCRIBED);
        side.note("Send a heartbeat", heartbeat(group, first, 1));
        side.note("Send a heartbeat of another generation", heartbeat(group, first, 2));
        side.note("Send a heartbeat as an unknown member", heartbeat(group, "m", 1));
        side.note("Commit as a member", group.commit(TOPIC, first, 1, _ -> {}));
        side.note("Commit in another generation", group.commit(TOPIC, first, 2, _ -> {}));
        side.note("Commit from outside a group with members", group.commit(TOPIC, "", -1, _ -> {}));
        side.note("Delete a group with members", group.delete());
        side.note("Join in another protocol", group.ask(9, join(group, "", "q")));
        side.note(
                "Join with another protocol type",
                group.ask(9, join(group, "", "p").setProtocolType("other")));

        String second = memberOf(group.ask(9, join(group, "", "p")));
        Supplier<Reply> waiting = Wire.send(side.coordinator(group.id(), 0), 9, join(group, second, "p"));
        side.note(
                "Send a heartbeat while another joins",
                Side.until(
                        () -> heartbeat(group, first, 1),
                        reply -> !reply.errors().isEmpty()));
        side.note("Commit while another joins", group.commit(TOPIC, first, 1, _ -> {}));
        side.note("Sync while another joins", group.ask(5, sync(group, first, 1)));
        side.note("Join again as the leader", group.ask(9, join(group, first, "p")), JOINED);
        side.note("Join as a follower", waiting.get(), JOINED);
        side.note("Assign to the follower alone", group.ask(5, sync(group, first, 2, second)), "assignment");
        side.note("Sync as a follower", group.ask(5, sync(group, second, 2)), "assignment");
        side.note("Leave as an unknown member", leave(group, "m"));
        side.note("Leave", leave(group, second));
        side.note("Send a heartbeat after another has left", heartbeat(group, first, 2));
        leave(group, first);
        side.note("Describe a group that all have left", group.describe(6), DESCRIBED);
    }

    private void staticMember(Group group) {
        JoinGroupRequestData join = join(group, "", "p").setGroupInstanceId("i");
        String before = memberOf(side.note("Join as a static member", group.ask(9, join), JOINED));
        group.ask(5, sync(group, before, 1, before).setGroupInstanceId("i"));
        String after = memberOf(side.note("Join in a static member's place", group.ask(9, join), JOINED));
        side.note("Sync in its place", group.ask(5, sync(group, after, 1).setGroupInstanceId("i")), "assignment");
        side.note(
                "Send a heartbeat as the replaced member",
                group.ask(4, heartbeatOf(group, before, 1).setGroupInstanceId("i")));
        var byInstance = List.of(new MemberIdentity().setGroupInstanceId("i"));
        side.note(
                "Remove a static member",
                group.ask(5, new LeaveGroupRequestData().setGroupId(group.id()).setMembers(byInstance)));
    }

    private void consumer(Group group) {
        String member = UUID.randomUUID().toString();
        side.note("Consume in an unknown group as a member", group.ask(1, beat(group, member, 3)));
        side.note(
                "Subscribe to nothing", group.ask(1, subscription(group, member).setSubscribedTopicNames(null)));
        side.note("Subscribe without a member id", group.ask(1, subscription(group, "")));
        side.note(
                "Subscribe with an unknown assignor",
                group.ask(1, subscription(group, member).setServerAssignor("x")));
        side.note(
                "Subscribe to a malformed pattern",
                group.ask(1, subscription(group, member).setSubscribedTopicRegex("(")));
        Reply joined = group.ask(1, subscription(group, member));
        int[] epoch = {joined.get("memberEpoch").asInt()};
        if (joined.get("partitions").isEmpty()) {
            joined = Side.until(
                    () -> {
                        Reply reply = group.ask(1, beat(group, member, epoch[0]));
                        epoch[0] = reply.get("memberEpoch").asInt();
                        return reply;
                    },
                    reply -> !reply.get("partitions").isEmpty()
                            || !reply.errors().isEmpty());
        }
        side.note("Subscribe", joined, "partitions");
        side.note("Commit in the member's epoch", group.commit(TOPIC, member, epoch[0], _ -> {}));
        side.note("Commit in a later epoch", group.commit(TOPIC, member, epoch[0] + 5, _ -> {}));
        side.note("Commit as an unknown consumer", group.commit(TOPIC, "m", epoch[0], _ -> {}));
        side.note("Consume as an unknown member", group.ask(1, beat(group, "m", epoch[0])));
        side.note("Describe a consumer group as a classic one", group.describe(6));
        side.note("Delete a group with consumers", group.delete());
        side.note("Consume in a later epoch", group.ask(1, beat(group, member, epoch[0] + 5)));
        side.note("Unsubscribe", group.ask(1, beat(group, member, -1)), "memberEpoch");
    }

    private static String memberOf(Reply joined) {
        return joined.json().get("memberId").asText();
    }

    private static JoinGroupRequestData join(Group group, String member, String protocol) {
        var request = new JoinGroupRequestData()
                .setGroupId(group.id())
                .setMemberId(member)
                .setProtocolType("custom")
                .setSessionTimeoutMs(120_000)
                .setRebalanceTimeoutMs(120_000);
        request.protocols().add(new JoinGroupRequestProtocol().setName(protocol).setMetadata("wish".getBytes(UTF_8)));
        return request;
    }

    private static SyncGroupRequestData sync(Group group, String member, int generation, String... assigned) {
        var request = new SyncGroupRequestData()
                .setProtocolType("custom")
                .setProtocolName("p")
                .setGroupId(group.id())
                .setMemberId(member)
                .setGenerationId(generation);
        for (String one : assigned) {
            request.assignments()
                    .add(new SyncGroupRequestAssignment().setMemberId(one).setAssignment("work".getBytes(UTF_8)));
        }
        return request;
    }

    private static HeartbeatRequestData heartbeatOf(Group group, String member, int generation) {
        return new HeartbeatRequestData()
                .setGroupId(group.id())
                .setMemberId(member)
                .setGenerationId(generation);
    }

    private static Reply heartbeat(Group group, String member, int generation) {
        return group.ask(4, heartbeatOf(group, member, generation));
    }

    private static Reply leave(Group group, String member) {
        var members = List.of(new MemberIdentity().setMemberId(member));
        return group.ask(5, new LeaveGroupRequestData().setGroupId(group.id()).setMembers(members));
    }

    private static ConsumerGroupHeartbeatRequestData beat(Group group, String member, int epoch) {
        return new ConsumerGroupHeartbeatRequestData()
                .setGroupId(group.id())
                .setMemberId(member)
                .setMemberEpoch(epoch);
    }

    private static ConsumerGroupHeartbeatRequestData subscription(Group group, String member) {
        return beat(group, member, 0)
                .setRebalanceTimeoutMs(120_000)
                .setSubscribedTopicNames(List.of(TOPIC))
                .setTopicPartitions(List.of());
    }
}
