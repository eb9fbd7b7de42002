package io.millrace.broker.kafka.group;

import io.millrace.broker.kafka.protocol.Apis;
import io.millrace.broker.kafka.protocol.Backing;
import io.millrace.broker.routing.GroupMembership;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.protocol.ApiKeys;

/** Registers the calls about groups. The old versions are there because librdkafka looks for them. */
public final class GroupApis {
    private GroupApis() {}

    public static void register(Apis apis, Backing backing) {
        GroupMembership membership = new GroupMembership(backing.core().groupCalls());
        CoordinatorLookup lookup = new CoordinatorLookup(backing, membership);
        ClassicCalls classic = new ClassicCalls(backing.brokerId(), membership);
        ConsumerHeartbeats heartbeats = new ConsumerHeartbeats(backing.brokerId(), membership);
        OffsetCommits commits = new OffsetCommits(backing);
        OffsetFetches fetches = new OffsetFetches(backing);
        GroupViews views = new GroupViews(backing, membership);
        GroupDeletions deletions = new GroupDeletions(backing, membership);
        apis.serve(ApiKeys.FIND_COORDINATOR, 0, 6, FindCoordinatorRequestData.class, lookup::find)
                .serve(ApiKeys.JOIN_GROUP, 0, 9, JoinGroupRequestData.class, classic::join)
                .serve(ApiKeys.SYNC_GROUP, 0, 5, SyncGroupRequestData.class, classic::sync)
                .serve(ApiKeys.HEARTBEAT, 0, 4, HeartbeatRequestData.class, (request, _) -> classic.heartbeat(request))
                .serve(ApiKeys.LEAVE_GROUP, 0, 5, LeaveGroupRequestData.class, classic::leave)
                .serve(
                        ApiKeys.CONSUMER_GROUP_HEARTBEAT,
                        0,
                        1,
                        ConsumerGroupHeartbeatRequestData.class,
                        heartbeats::answer)
                .serve(ApiKeys.OFFSET_COMMIT, 2, 10, OffsetCommitRequestData.class, commits::answer)
                .serve(ApiKeys.OFFSET_FETCH, 1, 10, OffsetFetchRequestData.class, fetches::answer)
                .serve(ApiKeys.DESCRIBE_GROUPS, 0, 6, DescribeGroupsRequestData.class, views::describeClassic)
                .serve(
                        ApiKeys.CONSUMER_GROUP_DESCRIBE,
                        0,
                        1,
                        ConsumerGroupDescribeRequestData.class,
                        (request, _) -> views.describeAssigned(request))
                .serve(ApiKeys.LIST_GROUPS, 0, 5, ListGroupsRequestData.class, (request, _) -> views.list(request))
                .serve(
                        ApiKeys.DELETE_GROUPS,
                        0,
                        3,
                        DeleteGroupsRequestData.class,
                        (request, _) -> deletions.groups(request))
                .serve(
                        ApiKeys.OFFSET_DELETE,
                        0,
                        0,
                        OffsetDeleteRequestData.class,
                        (request, _) -> deletions.offsets(request));
    }
}
