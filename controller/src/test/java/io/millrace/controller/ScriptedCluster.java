package io.millrace.controller;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.base.sim.SimulatedDisk;
import io.millrace.base.sim.SimulatedTime;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.controller.store.FileMetadataStore;
import io.millrace.controller.store.MetadataStore;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.Commit;
import io.millrace.internal.v1.Heartbeat;
import io.millrace.internal.v1.IsrChange;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.Proposal;
import io.millrace.internal.v1.Registration;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;
import io.millrace.internal.v1.Snapshot;
import io.millrace.v1.ElectLeaderRequest;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A real controller, and brokers that do only what a test says. Most tests look at partition 0 of topic "t". */
final class ScriptedCluster {
    static final long REBUILD_MS = 60_000;

    final SimulatedTime time = new SimulatedTime();
    final List<Runnable> probes = new ArrayList<>();
    final List<Commit> commits = new ArrayList<>();
    final List<IOException> storeFailures = new ArrayList<>();
    PartitionShares shares = PartitionShares.NONE;
    Controller controller;
    ClusterImage image = ClusterImage.EMPTY;

    private final SplittableRandom random = new SplittableRandom(1);
    private final SimulatedDisk disk = new SimulatedDisk(random);
    private final Map<Integer, Broker> brokers = new TreeMap<>();
    private long pausedMs;
    private int incarnations;

    /** One process. */
    final class Broker {
        final Registration.Builder registration = Registration.newBuilder();
        final Heartbeat.Builder heartbeat = Heartbeat.newBuilder();
        Link link;
        boolean silent;

        Broker(int id, String volume) {
            registration
                    .getBrokerBuilder()
                    .setVolumeId(volume)
                    .setIncarnation("life-" + incarnations++)
                    .getAddressBuilder()
                    .setId(id);
        }

        String incarnation() {
            return registration.getBroker().getIncarnation();
        }

        Broker connect() {
            link = new Link();
            send(SessionRequest.newBuilder().setRegistration(registration));
            if (link.closed == null) {
                brokers.put(registration.getBroker().getAddress().getId(), this);
            }
            return this;
        }

        void beat() {
            send(SessionRequest.newBuilder().setHeartbeat(heartbeat.setAppliedVersion(image.version())));
        }

        void propose(PartitionRecord partition, Consumer<Proposal.Builder> what) {
            SessionRequest.Builder request = SessionRequest.newBuilder();
            what.accept(request.getProposalsBuilder()
                    .addProposalsBuilder()
                    .setTopicId(partition.getTopicId())
                    .setPartition(partition.getPartition())
                    .setVersion(partition.getVersion()));
            send(request);
        }

        void breakStream() {
            silent = true;
            controller.disconnected(link);
            time.settle();
        }

        void send(SessionRequest.Builder request) {
            controller.receive(link, request.build());
            time.settle();
        }
    }

    static final class Link implements BrokerLink {
        final List<SessionResponse> received = new ArrayList<>();
        MillraceException closed;

        @Override
        public void send(SessionResponse message) {
            received.add(message);
        }

        @Override
        public void close(MillraceException why) {
            closed = why;
        }
    }

    ScriptedCluster(int size) {
        takeOver();
        IntStream.range(0, size).forEach(id -> join(id, ""));
    }

    void takeOver() {
        time.dropTasks();
        Clock clock = new Clock() {
            @Override
            public long wallMs() {
                return time.wallMs();
            }

            @Override
            public long steadyMs() {
                return time.steadyMs() + pausedMs;
            }
        };
        MetadataStore files = new FileMetadataStore(disk, Path.of("/controller"));
        MetadataStore watched = new MetadataStore() {
            @Override
            public Contents takeOver() throws IOException {
                return files.takeOver();
            }

            @Override
            public void requireNoSuccessor() throws IOException {
                files.requireNoSuccessor();
            }

            @Override
            public void commit(Commit commit, Supplier<Snapshot> snapshotAfter) throws IOException {
                files.commit(commit, snapshotAfter);
                check(commit);
                commits.add(commit);
                image = image.apply(commit);
            }
        };
        try {
            controller = Controller.takeOver(
                    new Controller.Environment(
                            time,
                            time,
                            clock,
                            random,
                            storeFailures::add,
                            (_, refused) -> probes.add(refused),
                            new Controller.Settings(
                                    REBUILD_MS,
                                    TopicSpec.getDefaultInstance(),
                                    (before, topic, added) -> shares.requireRoomFor(before, topic, added))),
                    watched);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        time.settle();
    }

    private void check(Commit commit) {
        commit.getRecordsList().stream()
                .filter(MetadataRecord::hasPartition)
                .map(MetadataRecord::getPartition)
                .forEach(after -> {
                    assertThat(after.getReplicasList().containsAll(after.getIsrList())
                                    && after.getReplicasList().containsAll(after.getTargetReplicasList())
                                    && Collections.disjoint(after.getIsrList(), after.getEligibleList())
                                    && Collections.disjoint(after.getIsrList(), after.getEmptiedList())
                                    && (!after.hasSuccessor()
                                            || after.getIsrList().contains(after.getSuccessor())))
                            .as("%s", after)
                            .isTrue();
                    TopicImage topic = image.topics().get(after.getTopicId());
                    if (topic != null
                            && after.getPartition() < topic.partitions().size()) {
                        PartitionRecord before = topic.partitions().get(after.getPartition());
                        assertThat(after.getVersion()).isGreaterThan(before.getVersion());
                        assertThat(after.getLeader() == before.getLeader()
                                        || after.getLeaderEpoch() > before.getLeaderEpoch())
                                .isTrue();
                    }
                });
    }

    Broker process(int id, String volume) {
        return new Broker(id, volume);
    }

    Broker broker(int id) {
        return brokers.get(id);
    }

    void join(int id, String rack) {
        Broker broker = process(id, "volume-" + id);
        broker.registration.getBrokerBuilder().setRack(rack);
        assertThat(broker.connect().link.closed).isNull();
    }

    void kill(int id) {
        broker(id).breakStream();
        probes.removeLast().run();
        time.settle();
    }

    void restart(int id, boolean clean) {
        Broker old = broker(id);
        old.breakStream();
        Broker next = process(id, old.registration.getBroker().getVolumeId());
        next.registration
                .setCleanlyStoppedIncarnation(clean ? old.incarnation() : "")
                .getBrokerBuilder()
                .setRack(old.registration.getBroker().getRack());
        assertThat(next.connect().link.closed).isNull();
    }

    void wipe(int id) {
        kill(id);
        assertThat(process(id, "volume-new-" + incarnations).connect().link.closed)
                .isNull();
    }

    void stop(int id) {
        broker(id).heartbeat.setStopping(true);
        broker(id).beat();
    }

    /** Time passes for the controller without its running. */
    void pauseController(long ms) {
        pausedMs += ms;
    }

    /** Lets time pass, with heartbeats. */
    void run(long ms) {
        for (long passed = 0; passed < ms; passed += 500) {
            time.advance(500);
            brokers.values().stream().filter(broker -> !broker.silent).forEach(Broker::beat);
        }
    }

    /** Lets time pass while followers catch up and leaders hand over, until nothing has happened for a while. */
    void converge() {
        int quiet = 0;
        for (int round = 0; quiet < 14; round++) {
            assertThat(round).as("rounds without coming to rest").isLessThan(300);
            long version = image.version();
            image.openTopics().stream()
                    .flatMap(topic -> topic.partitions().stream())
                    .filter(partition -> image.isLive(partition.getLeader()))
                    .forEach(this::cooperate);
            run(500);
            quiet = image.version() == version ? quiet + 1 : 0;
        }
    }

    private void cooperate(PartitionRecord partition) {
        List<Integer> active =
                partition.getReplicasList().stream().filter(image::isActive).toList();
        if (partition.hasSuccessor()) {
            broker(partition.getLeader())
                    .propose(partition, proposal -> proposal.setHandOverTo(partition.getSuccessor()));
        } else if (!partition.getIsrList().containsAll(active)) {
            broker(partition.getLeader()).propose(partition, isr(active));
        }
    }

    Consumer<Proposal.Builder> isr(List<Integer> members) {
        IsrChange.Builder change = IsrChange.newBuilder();
        members.forEach(id -> change.addMembersBuilder()
                .setBrokerId(id)
                .setIncarnation(broker(id).incarnation()));
        return proposal -> proposal.setIsr(change);
    }

    void proposeIsr(Integer... members) {
        propose(partition().getLeader(), isr(List.of(members)));
    }

    void propose(int broker, Consumer<Proposal.Builder> what) {
        broker(broker).propose(partition(), what);
    }

    void reportEnd(int broker, int lastEpoch, long endOffset) {
        propose(
                broker,
                proposal -> proposal.getLogEndBuilder().setLastEpoch(lastEpoch).setEndOffset(endOffset));
    }

    /** Throws the refusal, if there is one. */
    ChangeResponse change(Consumer<ChangeRequest.Builder> what) {
        ChangeRequest.Builder request = ChangeRequest.newBuilder();
        what.accept(request);
        CompletableFuture<ChangeResponse> answer = new CompletableFuture<>();
        controller.change(request.build(), answer::complete, answer::completeExceptionally);
        time.settle();
        if (answer.isCompletedExceptionally()) {
            throw (MillraceException) answer.exceptionNow();
        }
        return answer.resultNow();
    }

    void apply(String topic, Consumer<TopicSpec.Builder> spec) {
        change(request ->
                spec.accept(request.getApplyTopicBuilder().setName(topic).getSpecBuilder()));
    }

    void drain(int id, boolean cancel) {
        change(request -> request.getDrainBrokerBuilder().setBrokerId(id).setCancel(cancel));
    }

    void elect(Consumer<ElectLeaderRequest.Builder> how) {
        change(request -> how.accept(request.getElectLeaderBuilder().setTopic("t")));
    }

    List<PartitionRecord> partitions() {
        return image.liveTopics().stream()
                .flatMap(topic -> topic.partitions().stream())
                .toList();
    }

    TopicImage topic() {
        return image.requireLive("t", "");
    }

    PartitionRecord partition() {
        return topic().partitions().getFirst();
    }

    /** The partition in a line, without what is empty. */
    String state() {
        PartitionRecord partition = partition();
        return "leader " + (partition.getLeader() < 0 ? "none" : partition.getLeader())
                + listed("isr", partition.getIsrList())
                + listed("eligible", partition.getEligibleList())
                + listed("emptied", partition.getEmptiedList())
                + listed("target", partition.getTargetReplicasList())
                + (partition.hasSuccessor() ? " successor " + partition.getSuccessor() : "");
    }

    private static String listed(String name, List<Integer> ids) {
        return ids.isEmpty()
                ? ""
                : " " + name + " " + ids.stream().sorted().map(String::valueOf).collect(Collectors.joining(","));
    }
}
