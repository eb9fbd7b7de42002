package io.millrace.broker.core;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.api.GroupNames;
import io.millrace.api.GroupSpecs;
import io.millrace.api.GrpcErrors;
import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.api.Pages;
import io.millrace.base.Invariant;
import io.millrace.broker.routing.Errands;
import io.millrace.internal.v1.ClaimGroupRequest;
import io.millrace.internal.v1.ClaimGroupResponse;
import io.millrace.internal.v1.GroupAnswer;
import io.millrace.internal.v1.GroupApplication;
import io.millrace.internal.v1.GroupCall;
import io.millrace.internal.v1.GroupListing;
import io.millrace.internal.v1.ListClaimedGroupsRequest;
import io.millrace.internal.v1.ListClaimedGroupsResponse;
import io.millrace.internal.v1.ListedGroup;
import io.millrace.internal.v1.ReleaseGroupRequest;
import io.millrace.internal.v1.ReleaseGroupResponse;
import io.millrace.v1.ApplyGroupRequest;
import io.millrace.v1.ApplyGroupResponse;
import io.millrace.v1.CommitOffsetsRequest;
import io.millrace.v1.CommitOffsetsResponse;
import io.millrace.v1.DeleteGroupRequest;
import io.millrace.v1.DeleteGroupResponse;
import io.millrace.v1.DescribeGroupRequest;
import io.millrace.v1.DescribeGroupResponse;
import io.millrace.v1.FetchOffsetsRequest;
import io.millrace.v1.FetchOffsetsResponse;
import io.millrace.v1.ListGroupsRequest;
import io.millrace.v1.ListGroupsResponse;
import io.millrace.v1.PartitionOffset;
import io.millrace.v1.PauseGroupRequest;
import io.millrace.v1.PauseGroupResponse;
import io.millrace.v1.RedriveGroupRequest;
import io.millrace.v1.RedriveGroupResponse;
import io.millrace.v1.ResetGroupRequest;
import io.millrace.v1.ResetGroupResponse;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;

/** The calls about groups that are no member's. Each is checked here, and throws or fails with why it is refused. */
public final class GroupAdministration {
    private final GroupCalls calls;

    GroupAdministration(GroupCalls calls) {
        this.calls = calls;
    }

    /** Refuses metadata that is too large to store with an offset. */
    public static void checkMetadata(String metadata) {
        int bytes = metadata.getBytes(UTF_8).length;
        if (bytes > Limits.MAX_OFFSET_METADATA_BYTES) {
            throw MillraceException.invalidField(
                    "metadata", "has " + bytes + " bytes; the limit is " + Limits.MAX_OFFSET_METADATA_BYTES);
        }
    }

    public CompletableFuture<CommitOffsetsResponse> commit(CommitOffsetsRequest request) {
        return calls.ask(checked(request)).thenApply(_ -> CommitOffsetsResponse.getDefaultInstance());
    }

    /** Returns the call for a commit, or throws why it is refused. */
    public static GroupCall.Builder checked(CommitOffsetsRequest request) {
        GroupCall.Builder call = about(request.getGroup()).setCommit(request);
        if (request.getOffsetsCount() == 0) {
            throw MillraceException.invalidField("offsets", "is empty; give at least one");
        }
        if (request.getMemberId().isEmpty() && request.getMemberEpoch() != 0) {
            throw MillraceException.invalidField("member_id", "is empty, though member_epoch is set; give both");
        }
        GroupSpecs.checkOffsets(
                "offsets",
                request.getOffsetsList().stream()
                        .map(offset -> PartitionOffset.newBuilder()
                                .setTopic(offset.getTopic())
                                .setPartition(offset.getPartition())
                                .setOffset(offset.getOffset())
                                .build())
                        .toList());
        request.getOffsetsList().forEach(offset -> checkMetadata(offset.getMetadata()));
        return call;
    }

    /** Goes to a coordinator even if this broker knows of none, since "no offsets" makes a consumer start anew. */
    public CompletableFuture<FetchOffsetsResponse> fetch(FetchOffsetsRequest request) {
        GroupCall.Builder call = about(request.getGroup());
        GroupSpecs.checkTopics("topics", request.getTopicsList());
        int size = Pages.size(request.getPageSize(), Pages.DEFAULT_SIZE);
        return calls.ask(call.setFetch(request.toBuilder().setPageSize(size))).thenApply(GroupAnswer::getFetched);
    }

    public CompletableFuture<DescribeGroupResponse> describe(DescribeGroupRequest request) {
        int size = Pages.size(request.getPageSize(), Pages.MAX_SIZE);
        return calls.askExisting(about(request.getGroup())
                        .setDescribe(request.toBuilder().setPageSize(size)))
                .thenApply(GroupAnswer::getDescribed);
    }

    public CompletableFuture<ListGroupsResponse> list(ListGroupsRequest request) {
        int size = Pages.size(request.getPageSize(), Pages.DEFAULT_SIZE);
        return calls.askAll(listing(request.getPageToken(), size, false))
                .thenCompose(Errands::all)
                .thenApply(answers -> {
                    ListClaimedGroupsResponse page = merge(answers, size).build();
                    return ListGroupsResponse.newBuilder()
                            .addAllGroups(page.getGroupsList().stream()
                                    .map(ListedGroup::getGroup)
                                    .toList())
                            .setNextPageToken(page.getNextPageToken())
                            .build();
                });
    }

    /** One coordinator that is away does not keep the other groups' resources from their statuses. */
    public CompletableFuture<ListClaimedGroupsResponse> listClaimed(ListClaimedGroupsRequest request) {
        AtomicReference<String> incomplete = new AtomicReference<>("");
        return calls.askAll(listing(request.getPageToken(), Pages.DEFAULT_SIZE, true))
                .thenCompose(answers -> Errands.all(answers.stream()
                        .map(answer -> answer.exceptionally(failure -> {
                            incomplete.set(GrpcErrors.fromThrowable(failure).getMessage());
                            return GroupAnswer.getDefaultInstance();
                        }))
                        .toList()))
                .thenApply(answers -> merge(answers, Pages.DEFAULT_SIZE)
                        .setIncomplete(Invariant.present(incomplete.get(), "text"))
                        .build());
    }

    public CompletableFuture<ResetGroupResponse> reset(ResetGroupRequest request) {
        GroupCall.Builder call = about(request.getGroup()).setReset(request);
        GroupSpecs.checkTarget("target", request.getTarget());
        return calls.ask(call).thenApply(GroupAnswer::getReset);
    }

    public CompletableFuture<PauseGroupResponse> pause(PauseGroupRequest request) {
        return calls.askExisting(about(request.getGroup()).setPause(request))
                .thenApply(answer -> PauseGroupResponse.newBuilder()
                        .setGroup(answer.getPaused())
                        .build());
    }

    public CompletableFuture<RedriveGroupResponse> redrive(RedriveGroupRequest request) {
        return calls.askExisting(about(request.getGroup()).setRedrive(request)).thenApply(GroupAnswer::getRedriven);
    }

    public CompletableFuture<ApplyGroupResponse> apply(ApplyGroupRequest request) {
        return apply(
                request.getGroup(),
                GroupApplication.newBuilder().setSpec(request.getSpec()).setDryRun(request.getDryRun()));
    }

    /** A claim without a spec keeps the settings in force, but for the dead-letter topic. */
    public CompletableFuture<ClaimGroupResponse> claim(ClaimGroupRequest request) {
        GroupApplication.Builder application = GroupApplication.newBuilder().setOwner(request.getOwner());
        return apply(request.getGroup(), request.hasSpec() ? application.setSpec(request.getSpec()) : application)
                .thenApply(applied ->
                        ClaimGroupResponse.newBuilder().setApplied(applied).build());
    }

    public CompletableFuture<ReleaseGroupResponse> release(ReleaseGroupRequest request) {
        return calls.ask(about(request.getGroup()).setRelease(request))
                .thenApply(_ -> ReleaseGroupResponse.getDefaultInstance());
    }

    public CompletableFuture<DeleteGroupResponse> delete(DeleteGroupRequest request) {
        return calls.askExisting(about(request.getGroup()).setDelete(request))
                .thenApply(_ -> DeleteGroupResponse.getDefaultInstance());
    }

    private CompletableFuture<ApplyGroupResponse> apply(String group, GroupApplication.Builder application) {
        GroupCall.Builder call = about(group).setApply(application);
        GroupSpecs.check(application.getSpec());
        return calls.ask(call).thenApply(GroupAnswer::getApplied);
    }

    static GroupCall.Builder about(String group) {
        GroupNames.check(group);
        return GroupCall.newBuilder().setGroup(group);
    }

    /** One more than a page holds tells whether another follows. */
    private static GroupCall.Builder listing(String after, int size, boolean onlyClaimed) {
        return GroupCall.newBuilder()
                .setList(GroupListing.newBuilder()
                        .setAfter(after)
                        .setCount(size + 1)
                        .setOnlyClaimed(onlyClaimed));
    }

    private static ListClaimedGroupsResponse.Builder merge(List<GroupAnswer> answers, int size) {
        List<ListedGroup> all = answers.stream()
                .flatMap(answer -> answer.getListed().getGroupsList().stream())
                .sorted(Comparator.comparing(listed -> listed.getGroup().getName()))
                .toList();
        return ListClaimedGroupsResponse.newBuilder()
                .addAllGroups(all.subList(0, Math.min(size, all.size())))
                .setNextPageToken(
                        all.size() > size ? all.get(size - 1).getGroup().getName() : "");
    }
}
