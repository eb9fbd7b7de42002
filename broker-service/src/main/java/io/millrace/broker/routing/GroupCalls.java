package io.millrace.broker.routing;

import io.grpc.Status;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.api.TopicNames;
import io.millrace.base.Invariant;
import io.millrace.broker.group.Coordinators;
import io.millrace.broker.group.GroupErrors;
import io.millrace.broker.group.LogEnds;
import io.millrace.broker.replication.Replicas;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ForwardRequest;
import io.millrace.internal.v1.GroupAnswer;
import io.millrace.internal.v1.GroupCall;
import io.millrace.v1.ErrorReason;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Takes calls to their groups' coordinators, and follows those through changes. Any thread may call it. */
public final class GroupCalls {
    private final Core.Environment environment;
    private final Replicas replicas;
    private final Errands errands;
    private final Administration administration;
    private final Freshness freshness;

    GroupCalls(
            Core.Environment environment,
            Replicas replicas,
            Errands errands,
            Administration administration,
            Freshness freshness) {
        this.environment = environment;
        this.replicas = replicas;
        this.errands = errands;
        this.administration = administration;
        this.freshness = freshness;
    }

    /** Has {@code __consumer_offsets} created first, if this is the cluster's first group. */
    public CompletableFuture<GroupAnswer> ask(GroupCall.Builder call) {
        TopicImage known = topic();
        if (known != null) {
            return ask(known, call);
        }
        return administration
                .change(ChangeRequest.newBuilder()
                        .setProvideTopic(TopicNames.CONSUMER_OFFSETS)
                        .build())
                .thenCompose(_ -> ask(Invariant.present(topic(), "provided topic"), call));
    }

    /** For a call that cannot create its group. */
    CompletableFuture<GroupAnswer> askExisting(GroupCall.Builder call) {
        return existingTopic()
                .thenCompose(topic -> ask(topic.orElseThrow(() -> GroupErrors.notFound(call.getGroup())), call));
    }

    /** Gives a future for each coordinator's answer. */
    CompletableFuture<List<CompletableFuture<GroupAnswer>>> askAll(GroupCall.Builder call) {
        return existingTopic()
                .thenApply(found -> found.stream()
                        .flatMap(
                                topic -> topic.partitions().stream().map(each -> ask(topic, each.getPartition(), call)))
                        .toList());
    }

    private CompletableFuture<Optional<TopicImage>> existingTopic() {
        TopicImage known = topic();
        return known != null
                ? CompletableFuture.completedFuture(Optional.of(known))
                : freshness.catchUp().thenApply(_ -> Optional.ofNullable(topic()));
    }

    private @Nullable TopicImage topic() {
        return replicas.state().requireServing().image().findLive(TopicNames.CONSUMER_OFFSETS);
    }

    private CompletableFuture<GroupAnswer> ask(TopicImage topic, GroupCall.Builder call) {
        return ask(
                topic,
                Coordinators.partitionOf(call.getGroup(), topic.partitions().size()),
                call);
    }

    private CompletableFuture<GroupAnswer> ask(TopicImage topic, int partition, GroupCall.Builder call) {
        ForwardRequest question = ForwardRequest.newBuilder()
                .setGroup(call.setId(environment.random().nextLong() | 1))
                .build();
        return errands.ask(new PartitionId(topic.id(), partition), "", question, Errands.PATIENCE_MS + searchMs(call))
                .handle((answer, thrown) -> {
                    if (thrown != null) {
                        throw explain(GrpcErrors.fromThrowable(thrown));
                    }
                    return answer.response().getGroup();
                });
    }

    /** Only the coordinator knows which partitions a reset to a time will search, so this allows for all. */
    private long searchMs(GroupCall.Builder call) {
        boolean searches = call.getReset().getTarget().hasTimestampMs()
                || call.getApply().getSpec().getReset().getTarget().hasTimestampMs();
        return searches
                ? LogEnds.SEARCH_MS
                        * replicas.state().image().liveTopics().stream()
                                .mapToLong(each -> each.partitions().size())
                                .sum()
                : 0;
    }

    /** What a reset says of the partitions that it looked at stays as it is. */
    private static MillraceException explain(MillraceException failure) {
        boolean isOwn = TopicNames.isReserved(failure.metadata().getOrDefault("topic", TopicNames.CONSUMER_OFFSETS));
        return isOwn && failure.code() == Status.Code.UNAVAILABLE
                ? new MillraceException(
                        ErrorReason.ERROR_REASON_COORDINATOR_UNAVAILABLE,
                        "the group's coordinator is not available; retry in a moment (" + failure.getMessage() + ")")
                : failure;
    }
}
