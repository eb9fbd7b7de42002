package io.millrace.broker.sim;

import io.millrace.api.TopicNames;
import io.millrace.controller.Controller;
import io.millrace.controller.PartitionShares;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.v1.TopicSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Brokers, controllers and the network between them, with every step checked against one history. */
final class SimulatedCluster {
    static final long PATIENCE_MS = 120_000;

    final World world;
    final SimulatedNetwork network;
    final ClusterHistory history;
    final Controllers controllers;
    final SimulatedStore store;
    final StoreChecks storeChecks = new StoreChecks(this);
    final List<BrokerHost> brokers = new ArrayList<>();

    SimulatedCluster(World world, List<RunningBroker.Options> brokerOptions, Controller.Settings settings) {
        this(world, brokerOptions, settings, new SimulatedStore(world, "the bucket"));
    }

    SimulatedCluster(
            World world,
            List<RunningBroker.Options> brokerOptions,
            Controller.Settings settings,
            SimulatedStore store) {
        this.world = world;
        this.store = store;
        store.onChange(storeChecks::changed);
        network = new SimulatedNetwork(world);
        history = new ClusterHistory(world);
        // Small, so that a run has few partitions to check and compacts them.
        TopicSpec.Builder internal = TopicSpec.newBuilder().setPartitions(2);
        internal.getSegmentBuilder().setBytes(4_096);
        internal.getCompactionBuilder().setTombstoneRetentionMs(1_000);
        controllers = new Controllers(
                world,
                network,
                new Controller.Settings(settings.rebuildAfterMs(), internal.build(), PartitionShares.NONE),
                id -> broker(id).isUp(),
                history::committed);
        brokerOptions.forEach(options -> brokers.add(new BrokerHost(this, brokers.size(), options)));
    }

    /** Starts whatever is down, and waits until every broker serves. */
    void start() {
        controllers.startIfDown();
        brokers.forEach(BrokerHost::startIfDown);
        world.await(
                PATIENCE_MS,
                () -> brokers.stream()
                        .filter(broker -> !broker.running().replicas.state().isServing() || !image().isLive(broker.id))
                        .findFirst()
                        .map(broker -> broker + " does not serve"));
    }

    /** Waits until every broker that is up has carried out what is committed now. */
    void awaitMetadata() {
        awaitMetadata(brokers);
    }

    void awaitMetadata(List<BrokerHost> some) {
        long version = image().version();
        world.await(
                PATIENCE_MS,
                () -> some.stream()
                        .filter(broker -> broker.isUp()
                                && broker.running().replicas.state().image().version() < version)
                        .findFirst()
                        .map(broker -> broker + " lacks metadata version " + version));
    }

    BrokerHost broker(int id) {
        return brokers.get(id);
    }

    ClusterImage image() {
        return controllers.image();
    }

    /** Hands a change to the controller. The future fails if it is refused, and may never complete. */
    CompletableFuture<ChangeResponse> request(Consumer<ChangeRequest.Builder> change) {
        ChangeRequest.Builder request = ChangeRequest.newBuilder();
        change.accept(request);
        world.trace.event(world.nowMs(), () -> "asking for " + Trace.show(request.build()));
        CompletableFuture<ChangeResponse> result = new CompletableFuture<>();
        RunningController controller = controllers.address();
        controller
                .loop()
                .execute(() -> controller
                        .controller()
                        .change(request.build(), result::complete, result::completeExceptionally));
        return result;
    }

    <T> T await(CompletableFuture<T> call) {
        world.await(PATIENCE_MS, () -> call.isDone() ? Optional.empty() : Optional.of("a call has no answer"));
        if (call.isCompletedExceptionally()) {
            throw world.refusalIn(call.exceptionNow());
        }
        return call.resultNow();
    }

    /** Creates a topic, and returns its partitions. */
    List<PartitionHistory> createTopic(String name, TopicSpec spec) {
        await(request(change -> change.getCreateTopicBuilder().setName(name).setSpec(spec)));
        return history.partitions().stream()
                .filter(partition -> partition.topicName.equals(name))
                .toList();
    }

    void provideOffsets() {
        await(request(change -> change.setProvideTopic(TopicNames.CONSUMER_OFFSETS)));
    }

    void provideTransactionState() {
        await(request(change -> change.setProvideTopic(TopicNames.TRANSACTION_STATE)));
    }
}
