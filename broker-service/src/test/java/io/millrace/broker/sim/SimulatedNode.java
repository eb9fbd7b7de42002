package io.millrace.broker.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.api.MillraceException;
import io.millrace.base.Uuids;
import io.millrace.base.sim.SimulatedDisk;
import io.millrace.base.sim.SimulatedTime;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.cluster.ControllerTransport;
import io.millrace.broker.cluster.Membership;
import io.millrace.broker.log.Batches;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.log.OpenFiles;
import io.millrace.broker.replication.LocalTopic;
import io.millrace.broker.replication.Replicas;
import io.millrace.broker.replication.Storage;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.broker.routing.Core;
import io.millrace.broker.routing.PartitionCursor;
import io.millrace.broker.routing.PartitionWrite;
import io.millrace.broker.routing.PeerCalls;
import io.millrace.broker.volume.Volume;
import io.millrace.controller.BrokerLink;
import io.millrace.controller.Controller;
import io.millrace.controller.store.FileMetadataStore;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;
import io.millrace.internal.v1.TopicChange;
import io.millrace.v1.Acks;
import io.millrace.v1.Cursor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** The shipped broker and controller, as {@code millrace server} joins them, on a simulated disk and clock. */
public final class SimulatedNode {
    public static final Path ROOT = Path.of("/data");
    public static final long RESERVE_BYTES = 10_000;

    public final SplittableRandom random;
    public final SimulatedDisk disk;
    public final SimulatedTime time = new SimulatedTime();
    /** Why the node would have stopped. */
    public final List<String> fatal = new ArrayList<>();

    /** Runs flushes; a test may replace it to hold them back. */
    public Executor flushWorker = time;

    public Volume volume;
    public Replicas replicas;
    public Core core;

    public SimulatedNode(long seed) {
        random = new SplittableRandom(seed);
        disk = new SimulatedDisk(random.split());
    }

    public SimulatedNode start() throws IOException {
        Consumer<Exception> stop = cause -> fatal.add(cause.getMessage());
        volume = Volume.open(disk, ROOT, 0, random);
        ControllerTransport transport = new DirectTransport(Controller.takeOver(
                new Controller.Environment(time, time, time, random, stop::accept, (_, _) -> {}, Controller.Settings.DEFAULTS),
                new FileMetadataStore(disk, ROOT.resolve("controller"))));
        DiskSpace space = new DiskSpace(disk, time, ROOT, RESERVE_BYTES);
        Storage storage = new Storage(new OpenFiles(disk, 8), space, time, task -> flushWorker.execute(task), time);
        replicas = new Replicas(new Replicas.Environment(time, List.of(time), time, storage, new io.millrace.broker.replication.Peers(null, null, 0, "", 1), stop::accept), volume);
        BrokerRecord broker = BrokerRecord.newBuilder()
                .setVolumeId(volume.identity().volumeId())
                .setIncarnation(Uuids.random(random))
                .build();
        Membership membership =
                new Membership(time, transport, new Membership.Local(broker, volume, space, replicas), stop::accept);
        PeerCalls alone = (_, _) -> {
            throw new AssertionError("a lone broker called a peer");
        };
        core = Core.start(
                new Core.Environment(time, time, random, time, time, alone, 0),
                replicas,
                transport,
                membership::controllerEpoch);
        replicas.start();
        membership.start();
        time.settle();
        return this;
    }

    public void kill() {
        time.dropTasks();
        disk.killProcess();
        flushWorker = time;
    }

    public void losePower() {
        kill();
        disk.losePower();
    }

    /** Runs what is due, and returns the result or throws the refusal. */
    public <T> T await(CompletableFuture<T> future) {
        time.settle();
        if (!future.isDone()) {
            throw new AssertionError("the call is still waiting");
        }
        try {
            return future.join();
        } catch (CompletionException e) {
            throw (MillraceException) e.getCause();
        }
    }

    public TopicChange change(Consumer<ChangeRequest.Builder> request) {
        ChangeRequest.Builder builder = ChangeRequest.newBuilder();
        request.accept(builder);
        return await(core.administration().change(builder.build()));
    }

    /** Starts a write to partition 0. */
    public CompletableFuture<WriteOutcome> write(String topic, Acks acks, RecordBatch batch) {
        CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
        core.writes()
                .append(
                        core.writes().topic(topic, ""),
                        List.of(new PartitionWrite(0, List.of(batch))),
                        acks,
                        outcomes -> outcome.complete(outcomes.getFirst()));
        time.settle();
        return outcome;
    }

    public PartitionCursor cursor(String topic, Cursor.Builder start) {
        return core.reads()
                .open(core.reads().topic(topic, ""), List.of(start.build()))
                .getFirst();
    }

    /** Returns the values that a consumer sees in partition 0. */
    public List<String> values(String name) {
        LocalTopic topic = core.reads().topic(name, "");
        PartitionCursor cursor = cursor(
                name, Cursor.newBuilder().setOffset(topic.replica(0).log().startOffset()));
        List<String> values = new ArrayList<>();
        while (cursor.offset() < topic.replica(0).highWatermark().offset()) {
            for (RecordBatch batch : Batches.in(await(cursor.read(10_000)).batches())) {
                for (RecordCursor record = batch.records(); record.next(); ) {
                    if (record.offset() >= cursor.offset()) {
                        values.add(new String(record.array(), record.valueStart(), record.valueLength(), UTF_8));
                    }
                }
                cursor.advanceTo(batch.nextOffset(), batch.leaderEpoch());
            }
        }
        return values;
    }

    private final class DirectTransport implements ControllerTransport {
        private final Controller controller;

        DirectTransport(Controller controller) {
            this.controller = controller;
        }

        @Override
        public Session openSession(Consumer<SessionResponse> received, Consumer<MillraceException> ended) {
            BrokerLink link = new BrokerLink() {
                @Override
                public void send(SessionResponse message) {
                    received.accept(message);
                }

                @Override
                public void close(MillraceException why) {
                    ended.accept(why);
                }
            };
            return new Session() {
                @Override
                public void send(SessionRequest message) {
                    time.execute(() -> controller.receive(link, message));
                }

                @Override
                public void close() {
                    time.execute(() -> controller.disconnected(link));
                }
            };
        }

        @Override
        public CompletableFuture<ChangeResponse> change(ChangeRequest request) {
            CompletableFuture<ChangeResponse> result = new CompletableFuture<>();
            time.execute(() -> controller.change(request, result::complete, result::completeExceptionally));
            return result;
        }
    }
}
