package io.millrace.controller;

import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.store.MetadataStore;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.Commit;
import io.millrace.internal.v1.Heartbeat;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.ProducerIdBlock;
import io.millrace.internal.v1.ProducerIdsRecord;
import io.millrace.internal.v1.Registration;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;
import io.millrace.v1.ErrorReason;
import java.io.IOException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/** Takes brokers' messages and requests, and publishes what is committed. Every method runs on its loop. */
public final class Controller {
    private static final int PRODUCER_ID_BLOCK = 1_000;

    private final Clock clock;
    private final RandomGenerator random;
    private final long epoch;
    private final CommitQueue commits;
    private final TopicChanges topics;
    private final Set<BrokerLink> registering = new HashSet<>();
    // The broker id behind each link that has had its snapshot.
    private final Map<BrokerLink, Integer> sessions = new LinkedHashMap<>();
    private final Map<Integer, Heartbeat> heartbeats = new TreeMap<>();
    private boolean sweeping;

    /**
     * What the controller runs on.
     *
     * @param storeWorker runs the store's blocking calls
     * @param storeFailed told when the store fails, after which this controller decides nothing more
     */
    public record Environment(
            Loop loop, Executor storeWorker, Clock clock, RandomGenerator random, Consumer<IOException> storeFailed) {}

    private Controller(Environment environment, MetadataStore store, long epoch, ClusterImage image) {
        this.epoch = epoch;
        clock = environment.clock();
        random = environment.random();
        topics = new TopicChanges(clock, random);
        commits = new CommitQueue(
                environment.loop(), environment.storeWorker(), store, image, new CommitQueue.Listener() {
                    @Override
                    public void committed(Commit commit) {
                        SessionResponse message = message().setCommit(commit).build();
                        sessions.keySet().forEach(link -> link.send(message));
                    }

                    @Override
                    public void storeFailed(IOException failure) {
                        environment.storeFailed().accept(failure);
                    }
                });
    }

    /** Loads the store and starts a new controller epoch. Blocks. */
    public static Controller takeOver(Environment environment, MetadataStore store) throws IOException {
        MetadataStore.Contents stored = store.takeOver();
        ClusterImage image = ClusterImage.of(stored.snapshot());
        for (Commit commit : stored.commits()) {
            image = image.apply(commit);
        }
        return new Controller(environment, store, stored.controllerEpoch(), image);
    }

    public void receive(BrokerLink link, SessionRequest message) {
        switch (message.getKindCase()) {
            case REGISTRATION -> register(link, message.getRegistration());
            case HEARTBEAT -> {
                Integer broker = sessions.get(link);
                if (broker != null) {
                    heartbeats.put(broker, message.getHeartbeat());
                    sweepTrash();
                }
            }
            case KIND_NOT_SET -> {}
        }
    }

    public void disconnected(BrokerLink link) {
        registering.remove(link);
        Integer broker = sessions.remove(link);
        if (broker != null && !sessions.containsValue(broker)) {
            heartbeats.remove(broker);
        }
    }

    public void change(ChangeRequest request, Consumer<ChangeResponse> done, Consumer<MillraceException> refused) {
        commits.submit(new CommitQueue.Request(image -> decide(image, request), done, refused));
    }

    private Decision decide(ClusterImage image, ChangeRequest request) {
        return switch (request.getKindCase()) {
            case CREATE_TOPIC -> topics.create(image, request.getCreateTopic());
            case APPLY_TOPIC -> topics.apply(image, request.getApplyTopic());
            case ALTER_TOPIC -> topics.alter(image, request.getAlterTopic());
            case DELETE_TOPIC -> topics.delete(image, request.getDeleteTopic());
            case UNDELETE_TOPIC -> topics.undelete(image, request.getUndeleteTopic());
            case ALLOCATE_PRODUCER_IDS -> allocateProducerIds(image);
            case KIND_NOT_SET ->
                throw new MillraceException(
                        ErrorReason.ERROR_REASON_NOT_SUPPORTED, "the controller does not know this kind of change");
        };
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
        Registrations.lostMetadata(commits.image(), registration).ifPresent(commits::halt);
        registering.add(link);
        commits.submit(new CommitQueue.Request(
                image -> Registrations.register(image, registration, random),
                _ -> {
                    if (registering.remove(link)) {
                        sessions.put(link, registration.getBroker().getAddress().getId());
                        link.send(message()
                                .setSnapshot(commits.image().toSnapshot())
                                .build());
                    }
                },
                refusal -> {
                    if (registering.remove(link)) {
                        link.close(refusal);
                    }
                }));
    }

    private void sweepTrash() {
        if (!sweeping) {
            sweeping = true;
            commits.submit(new CommitQueue.Request(
                    image -> Decision.of(Trash.sweep(image, heartbeats, clock.wallMs())),
                    _ -> sweeping = false,
                    _ -> sweeping = false));
        }
    }

    private SessionResponse.Builder message() {
        return SessionResponse.newBuilder().setControllerEpoch(epoch);
    }
}
