package io.millrace.controller;

import io.millrace.api.Features;
import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.controller.image.ClusterHealth;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.store.MetadataStore;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.Commit;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.ProducerIdBlock;
import io.millrace.internal.v1.ProducerIdsRecord;
import io.millrace.internal.v1.Registration;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.RecoverClusterRequest;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.lang.System.Logger;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/** Takes brokers' messages and requests, and publishes what is committed. Call it on its loop, unless a method says otherwise. */
public final class Controller {
    private static final Logger LOG = System.getLogger(Controller.class.getName());
    private static final int PRODUCER_ID_BLOCK = 1_000;
    // A dying process closes its listener a moment after its streams.
    private static final List<Integer> PROBE_DELAYS_MS = List.of(0, 20, 60, 150, 300, 600, 1_200);
    // By then most brokers that are alive have found a new controller.
    private static final long TAKE_OVER_PROBE_MS = 500;

    private final Environment environment;
    private final CommitQueue commits;
    private final Sessions sessions;
    private final Fencing fencing;
    private final Recovery recovery = new Recovery();
    private final Registrations registrations;
    private final ReplicaProposals proposals;
    private final TopicChanges topics;
    private final Upkeep upkeep;
    private final Witnesses witnesses;
    private final long storeEpoch;
    private volatile Tally tally = Tally.NONE;

    /**
     * What the controller runs on.
     *
     * @param storeWorker runs the store's blocking calls
     * @param storeFailed told when the store fails, after which this controller decides nothing more
     */
    public record Environment(
            Loop loop,
            Executor storeWorker,
            Clock clock,
            RandomGenerator random,
            Consumer<IOException> storeFailed,
            PortProbe probe,
            Settings settings) {}

    /**
     * What an operator may choose.
     *
     * @param rebuildAfterMs how long a broker stays fenced before its replicas are rebuilt elsewhere
     * @param internalTopics fields that take the place of the usual ones when an internal topic is created
     */
    public record Settings(long rebuildAfterMs, TopicSpec internalTopics, PartitionShares shares) {
        public static final Settings DEFAULTS = new Settings(15 * 60_000);

        public Settings(long rebuildAfterMs) {
            this(rebuildAfterMs, TopicSpec.getDefaultInstance(), PartitionShares.NONE);
        }
    }

    private Controller(
            Environment environment, MetadataStore store, MetadataStore.Contents stored, ClusterImage image) {
        this.environment = environment;
        Clock clock = environment.clock();
        storeEpoch = stored.controllerEpoch();
        sessions = new Sessions(this::epoch, stored.commits());
        witnesses = new Witnesses(environment.loop(), clock);
        fencing = new Fencing(clock, environment.settings().rebuildAfterMs(), image);
        registrations = new Registrations(clock, environment.random(), fencing);
        proposals = new ReplicaProposals(recovery, fencing, clock);
        topics = new TopicChanges(clock, environment.random(), environment.settings());
        long term = environment.random().nextLong() | 1;
        commits = new CommitQueue(environment.loop(), environment.storeWorker(), store, image, term, new Publisher());
        upkeep = new Upkeep(environment.loop(), clock, commits, fencing, sessions);
    }

    /** Loads the store, starts a new controller epoch and sets the timers going. Blocks. */
    public static Controller takeOver(Environment environment, MetadataStore store) throws IOException {
        MetadataStore.Contents stored = store.takeOver();
        Features.requireReadable("the metadata", stored.snapshot().getRecordsList());
        for (Commit commit : stored.commits()) {
            Features.requireReadable("the metadata", commit.getRecordsList());
        }
        ClusterImage image = ClusterImage.of(stored.snapshot()).applyAll(stored.commits());
        Controller controller = new Controller(environment, store, stored, image);
        environment.loop().execute(controller.upkeep::tick);
        environment.loop().schedule(TAKE_OVER_PROBE_MS, controller::probeAbsentBrokers);
        return controller;
    }

    /** Any thread may ask. */
    public ControllerStats stats() {
        return tally.with(ClusterHealth.of(commits.image()));
    }

    /** What brokers know this controller by. It is above that of every controller before. Any thread may ask. */
    public long epoch() {
        return storeEpoch + commits.image().epochOffset();
    }

    /** Says what is missing, and what to do, if brokers hold metadata that this controller lacks. Any thread may ask. */
    public Optional<MillraceException> lostMetadata() {
        return commits.halt().filter(why -> why.reason() == ErrorReason.ERROR_REASON_METADATA_LOST);
    }

    /** What is committed. Any thread may ask. */
    public ClusterImage image() {
        return commits.image();
    }

    /** Whether a broker is connected, and so has found nothing wrong with the metadata. */
    public boolean hasSessions() {
        return !sessions.heartbeats().isEmpty();
    }

    public void receive(BrokerLink link, SessionRequest message) {
        Sessions.Session session = sessions.on(link);
        if (session == null) {
            if (message.hasRegistration()) {
                register(link, message.getRegistration());
            } else {
                lostMetadata().ifPresent(why -> witnesses.receive(link, message, why));
            }
        } else if (message.hasHeartbeat()) {
            boolean hasNews = sessions.answer(link, session, message.getHeartbeat());
            fencing.heard(
                    commits.image().broker(session.broker()),
                    message.getHeartbeat().getStopping());
            upkeep.heard(session.broker(), hasNews);
        } else if (message.hasProposals()) {
            // A replica repeats what was dropped.
            commits.submit(new CommitQueue.Request(
                    image -> Draft.decide(
                            image,
                            draft -> proposals.decide(
                                    draft, session.broker(), session.incarnation(), message.getProposals())),
                    _ -> {},
                    _ -> {}));
        }
    }

    public void disconnected(BrokerLink link) {
        Sessions.Session session = sessions.on(link);
        sessions.remove(link);
        witnesses.remove(link);
        if (session != null) {
            PROBE_DELAYS_MS.forEach(delayMs -> environment.loop().schedule(delayMs, () -> probe(session)));
        }
    }

    public void change(ChangeRequest request, Consumer<ChangeResponse> done, Consumer<MillraceException> refused) {
        if (request.hasRecoverCluster() && lostMetadata().isPresent()) {
            recover(request.getRecoverCluster(), done, refused);
        } else {
            commits.submit(new CommitQueue.Request(image -> decide(image, request), done, refused));
        }
    }

    private Decision decide(ClusterImage image, ChangeRequest request) {
        return switch (request.getKindCase()) {
            case CREATE_TOPIC -> topics.create(image, request.getCreateTopic());
            case APPLY_TOPIC -> topics.apply(image, request.getApplyTopic());
            case ALTER_TOPIC -> topics.alter(image, request.getAlterTopic());
            case AMEND_TOPIC -> topics.amend(image, request.getAmendTopic());
            case DELETE_TOPIC -> topics.delete(image, request.getDeleteTopic());
            case UNDELETE_TOPIC -> topics.undelete(image, request.getUndeleteTopic());
            case RESTORE_TOPIC -> topics.restore(image, request.getRestoreTopic());
            case CLAIM_TOPIC -> topics.claim(image, request.getClaimTopic());
            case RELEASE_TOPIC -> topics.release(image, request.getReleaseTopic());
            case PROVIDE_TOPIC -> topics.provide(image, request.getProvideTopic());
            case ALLOCATE_PRODUCER_IDS -> allocateProducerIds(image);
            case DRAIN_BROKER -> Draft.decide(image, draft -> ClusterChanges.drain(draft, request.getDrainBroker()));
            case ELECT_LEADER -> Draft.decide(image, draft -> ClusterChanges.elect(draft, request.getElectLeader()));
            case RECOVER_CLUSTER -> throw LostMetadata.nothingToRecover();
            case RESIZE -> Draft.decide(image, draft -> ClusterChanges.resize(draft, request.getResize()));
            case FORGET_BROKER -> Draft.decide(image, draft -> ClusterChanges.forget(draft, request.getForgetBroker()));
            case APPLY_POLICY -> PolicyChanges.apply(image, request.getApplyPolicy());
            case DELETE_POLICY -> PolicyChanges.delete(image, request.getDeletePolicy());
            case KIND_NOT_SET -> barrier(request);
        };
    }

    private static Decision barrier(ChangeRequest request) {
        if (request.getSerializedSize() > 0) {
            throw new MillraceException(
                    ErrorReason.ERROR_REASON_NOT_SUPPORTED, "the controller does not know this kind of change");
        }
        return Decision.of(List.of());
    }

    private static Decision allocateProducerIds(ClusterImage image) {
        long first = image.nextProducerId();
        return new Decision(
                List.of(MetadataRecord.newBuilder()
                        .setProducerIds(ProducerIdsRecord.newBuilder().setNextId(first + PRODUCER_ID_BLOCK))
                        .build()),
                ChangeResponse.newBuilder()
                        .setProducerIds(
                                ProducerIdBlock.newBuilder().setFirstId(first).setCount(PRODUCER_ID_BLOCK))
                        .build());
    }

    private void register(BrokerLink link, Registration registration) {
        sessions.expect(link);
        Optional<MillraceException> lost =
                lostMetadata().or(() -> LostMetadata.shownBy(registration, commits.image(), epoch()));
        if (lost.isPresent()) {
            commits.haltAsOutdated(
                    lost.get(), () -> admitWitness(link, registration), refusal -> sessions.close(link, refusal));
            return;
        }
        commits.submit(new CommitQueue.Request(
                image -> Draft.decide(
                        image,
                        draft -> registrations.register(
                                draft, registration, known -> sessions.isOpen(Sessions.Session.of(known)))),
                _ -> open(link, registration),
                refusal -> sessions.close(link, refusal)));
    }

    private void admitWitness(BrokerLink link, Registration registration) {
        MillraceException lost = lostMetadata().orElse(null);
        if (lost == null) {
            sessions.close(link, Registrations.notYet("the controller has recovered or failed meanwhile"));
            return;
        }
        if (witnesses.isEmpty()) {
            LOG.log(Logger.Level.ERROR, "Deciding nothing: " + lost.getMessage());
        }
        // Those that had joined come back as witnesses.
        sessions.closeAll(Registrations.notYet(lost.getMessage()));
        if (sessions.release(link)) {
            witnesses.add(link, registration, lost);
        }
    }

    private void recover(
            RecoverClusterRequest request, Consumer<ChangeResponse> done, Consumer<MillraceException> refused) {
        MetadataRecovery plan;
        try {
            plan = MetadataRecovery.plan(commits.image(), witnesses.testimony(), witnesses.unheard(), request);
        } catch (MillraceException e) {
            refused.accept(e);
            return;
        }
        ChangeResponse.Builder answer = ChangeResponse.newBuilder().setRecovery(plan.summary());
        if (request.getDryRun()) {
            done.accept(answer.build());
            return;
        }
        Commit everything = plan.commit(commits.termFrom(plan.version(), plan.epochOffset()));
        Runnable resume = () -> {
            LOG.log(
                    Logger.Level.WARNING,
                    "Recovered the metadata from version " + plan.summary().getSourceVersion());
            fencing.restart(commits.image());
            witnesses.dismiss(this::register);
            done.accept(answer.setMetadataVersion(everything.getVersion()).build());
        };
        commits.replace(everything, resume, refused);
    }

    private void open(BrokerLink link, Registration registration) {
        Sessions.Session session = Sessions.Session.of(registration.getBroker());
        ClusterImage image = commits.image();
        if (commits.isHalted()) {
            sessions.close(link, Registrations.notYet("the controller has stopped deciding"));
        } else if (!session.isCurrent(image)) {
            sessions.close(link, Registrations.notYet("another process registered as broker " + session.broker()));
        } else if (sessions.open(link, registration, image)) {
            fencing.heard(image.broker(session.broker()), false);
            upkeep.reviewBrokers();
        }
    }

    /** A broker that died with the last controller broke no stream of this one. */
    private void probeAbsentBrokers() {
        commits.image().brokers().values().forEach(broker -> probe(Sessions.Session.of(broker)));
    }

    private void probe(Sessions.Session lost) {
        if (isSuspect(lost)) {
            environment
                    .probe()
                    .probe(
                            commits.image().broker(lost.broker()),
                            () -> environment.loop().execute(() -> portRefused(lost)));
        }
    }

    private void portRefused(Sessions.Session lost) {
        if (isSuspect(lost)) {
            fencing.portRefused(commits.image().broker(lost.broker()));
            upkeep.reviewBrokers();
        }
    }

    private boolean isSuspect(Sessions.Session lost) {
        return lost.isCurrent(commits.image()) && commits.image().isLive(lost.broker()) && !sessions.isOpen(lost);
    }

    private final class Publisher implements CommitQueue.Listener {
        @Override
        public void committed(Commit commit, List<Decision> decisions) {
            sessions.closeForgotten(commits.image());
            sessions.publish(commit);
            recovery.committed(commit, commits.image());
            tally = decisions.stream().map(Decision::tally).reduce(tally, Tally::plus);
            decisions.forEach(decision -> decision.news().forEach(line -> LOG.log(Logger.Level.INFO, line)));
            // This may have been the last hand-over that a stopping broker waited for.
            upkeep.reviewBrokers();
        }

        @Override
        public void storeFailed(IOException failure, MillraceException explained) {
            environment.storeFailed().accept(failure);
            sessions.closeAll(explained);
            witnesses.dismiss((link, _) -> link.close(explained));
        }
    }
}
