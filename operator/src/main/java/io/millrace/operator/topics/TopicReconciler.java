package io.millrace.operator.topics;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.millrace.api.GrpcErrors;
import io.millrace.api.Text;
import io.millrace.base.Clock;
import io.millrace.base.Invariant;
import io.millrace.controller.image.TopicImage;
import io.millrace.crd.TopicResource;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ClaimTopic;
import io.millrace.internal.v1.TopicChange;
import io.millrace.internal.v1.TopicOwner;
import io.millrace.operator.Events;
import io.millrace.operator.OperatorSettings;
import io.millrace.operator.hosting.ActiveController;
import io.millrace.operator.resources.Absences;
import io.millrace.operator.resources.Census;
import io.millrace.operator.resources.Chores;
import io.millrace.operator.resources.Claims;
import io.millrace.operator.resources.Installation;
import io.millrace.operator.resources.PeerCalls;
import io.millrace.operator.resources.Reconciling;
import io.millrace.operator.resources.Verdict;
import io.millrace.operator.resources.WatchedDeletions;
import io.millrace.operator.topics.TopicPlanner.Situation;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carries out the planner's step for one Topic resource. It sets no finalizer, so nothing ever waits for it. */
@ControllerConfiguration(name = "topics", generationAwareEventProcessing = false)
final class TopicReconciler implements Reconciler<TopicResource> {
    private static final long AT_ONCE_MS = 1;

    private final OperatorSettings settings;
    private final KubernetesClient client;
    private final Events events;
    private final ActiveController controller;
    private final Supplier<OptionalInt> wantedBrokers;
    private final Installation installation;
    private final TopicPlanner planner;
    private final TopicSizes sizes;
    private final TopicStatuses statuses;
    private volatile @Nullable TopicTriggers triggers;
    private volatile boolean retired;

    TopicReconciler(
            OperatorSettings settings,
            KubernetesClient client,
            PeerCalls peers,
            Events events,
            ActiveController controller,
            Supplier<OptionalInt> wantedBrokers) {
        this.settings = settings;
        this.client = client;
        this.events = events;
        this.controller = controller;
        this.wantedBrokers = wantedBrokers;
        installation = Installation.of(settings);
        planner = new TopicPlanner(installation, new Mirrors(installation));
        sizes = new TopicSizes(peers);
        statuses = new TopicStatuses(client, events, installation, sizes);
    }

    @Override
    public List<EventSource<?, TopicResource>> prepareEventSources(EventSourceContext<TopicResource> context) {
        Claims<TopicResource> watched = new Claims<>(context.getPrimaryCache(), installation);
        WatchedDeletions<TopicResource> deletions = new WatchedDeletions<>();
        Absences<TopicResource> absences = new Absences<>(
                watched::on,
                deletions,
                () -> new Census<>(client, TopicResource.class, settings.topicNamespaces(), installation),
                installation);
        Custody custody = new Custody(controller, absences, events, () -> installation.subject(client));
        MirrorCreation creation = new MirrorCreation(client, controller, watched, planner.mirrors());
        Chores chores = new Chores("topics");
        TopicTriggers source = new TopicTriggers(watched, deletions, chores);
        chores.add("follow the metadata", 200, () -> source.review(situation()));
        chores.add("look after topics whose resource has gone", 500, () -> custody.sweep(Clock.SYSTEM.steadyMs()));
        chores.add("give a topic its resource", 500, creation::sweep);
        chores.add(
                "measure topics", 5_000, () -> sizes.measure(controller.image()).forEach(source::trigger));
        triggers = source;
        return List.of(source);
    }

    /** Takes effect at once, where the SDK may first finish starting. */
    void retire() {
        retired = true;
    }

    long unreadyResources() {
        TopicTriggers source = triggers;
        return source == null ? 0 : source.unreadyResources();
    }

    @Override
    public UpdateControl<TopicResource> reconcile(TopicResource resource, Context<TopicResource> context) {
        return Reconciling.attempt(resource, () -> !retired && installation.looksAfter(resource) ? step(resource) : 0);
    }

    /** Returns 0, or after how many milliseconds to go on. A write of the resource brings the next step by itself. */
    private long step(TopicResource resource) {
        Situation now = situation();
        return switch (planner.plan(resource, claims().on(resource.claimedName()), now)) {
            case TopicPlanner.Report(Verdict ready) -> statuses.write(resource, ready, now.image());
            case TopicPlanner.Claim(ClaimTopic request) ->
                claim(resource, request, now.image().findLive(request.getName()));
            case TopicPlanner.Reflect(TopicResource updated) -> {
                client.resource(updated).update();
                yield 0;
            }
            case TopicPlanner.Remove() -> {
                client.resource(resource)
                        .lockResourceVersion(resource.getMetadata().getResourceVersion())
                        .delete();
                yield 0;
            }
        };
    }

    private long claim(TopicResource resource, ClaimTopic request, @Nullable TopicImage topic) {
        TopicOwner before =
                topic == null ? TopicOwner.getDefaultInstance() : topic.record().getOwner();
        boolean wasOwner = before.getUid().equals(request.getOwner().getUid());
        // A spec older than the one in force comes from a restore, or from a stale cache, which must not undo anything.
        if (wasOwner && before.getGeneration() > request.getOwner().getGeneration() && isStale(resource)) {
            return Reconciling.RETRY_MS;
        }
        TopicChange change;
        try {
            change = controller
                    .change(ChangeRequest.newBuilder().setClaimTopic(request).build())
                    .join()
                    .getTopicChange();
        } catch (CompletionException e) {
            return statuses.write(resource, TopicVerdicts.refused(GrpcErrors.fromThrowable(e)), controller.image());
        }
        announce(resource, change, !wasOwner && request.hasSpec());
        return AT_ONCE_MS;
    }

    private void announce(TopicResource resource, TopicChange change, boolean isAdoption) {
        String topic = "topic " + Text.quote(resource.claimedName());
        if (change.getCreated()) {
            sizes.created(change.getTopic().getId());
            events.normal(resource, "Created", "created " + topic);
        } else if (isAdoption) {
            events.normal(resource, "Adopted", "adopted " + topic + " with its records");
        }
        if (change.getChangesCount() > 0) {
            events.normal(resource, "Configured", Reconciling.describe(change.getChangesList()));
        }
        change.getWarningsList().forEach(warning -> events.warning(resource, "Consequence", warning));
    }

    private boolean isStale(TopicResource resource) {
        TopicResource fresh = client.resource(resource).get();
        return fresh == null
                || !fresh.getMetadata()
                        .getResourceVersion()
                        .equals(resource.getMetadata().getResourceVersion());
    }

    private Situation situation() {
        // In this order, so that the image is never older than the word that it can be trusted.
        boolean halted = controller.isHalted();
        boolean confirmed = controller.isConfirmed();
        return new Situation(controller.image(), halted, confirmed, wantedBrokers.get());
    }

    private Claims<TopicResource> claims() {
        return Invariant.present(triggers, "watch").claims();
    }
}
