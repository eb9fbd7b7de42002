package io.millrace.broker.sim;

import io.millrace.base.DiskFullException;
import io.millrace.base.sim.SimulatedDisk;
import io.millrace.broker.log.LogFile;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.volume.Volume;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** A machine with one broker's volume, and the process that runs on it now. */
final class BrokerHost {
    final int id;
    final RunningBroker.Options options;
    /** What the next process is started with; may be null. */
    SimulatedStore store;

    private final SimulatedCluster cluster;
    private final World world;
    private SimulatedDisk disk;
    private RunningBroker running;
    private boolean stopping;
    private int lives;
    private Runnable afterCrash = () -> {};
    private Consumer<Exception> onFatal;

    BrokerHost(SimulatedCluster cluster, int id, RunningBroker.Options options) {
        this.cluster = cluster;
        this.id = id;
        this.options = options;
        world = cluster.world;
        store = cluster.store;
        disk = new SimulatedDisk(world.random.split());
        onFatal = cause -> {
            throw world.violation(this + " gave up: " + cause.getMessage(), cause);
        };
    }

    SimulatedDisk disk() {
        return disk;
    }

    /** The broker, or null while it is down. */
    RunningBroker running() {
        return running;
    }

    boolean isUp() {
        return running != null;
    }

    boolean isStopping() {
        return stopping;
    }

    /** Lets the broker give up, which otherwise fails the run. */
    void onFatal(Consumer<Exception> expected) {
        onFatal = expected;
    }

    void startIfDown() {
        if (isUp()) {
            return;
        }
        SimulatedProcess process = new SimulatedProcess(world, id, this + " (life " + ++lives + ")", disk);
        world.note(process.name + " starts");
        cluster.network.setDark(id, false);
        process.onExit(() -> cluster.network.exited(process));
        process.onCrash(() -> {
            world.note(this + " crashes in a disk operation");
            kill();
            afterCrash.run();
        });
        process.step(() -> boot(process));
    }

    private void boot(SimulatedProcess process) {
        Volume volume;
        try {
            volume = Volume.open(disk, RunningBroker.ROOT, id, world.random);
        } catch (DiskFullException _) {
            world.note(this + " has no room for a new volume");
            return;
        } catch (IOException e) {
            throw world.violation(this + " cannot open its volume", e);
        }
        running = new RunningBroker(
                new RunningBroker.Surroundings(
                        process,
                        disk,
                        process.newPool(),
                        store,
                        cluster.network,
                        cluster.controllers::address,
                        peer -> cluster.broker(peer).running(),
                        cause -> {
                            // A new volume without room for its identity is a reason not to start.
                            if (cause instanceof DiskFullException
                                    && volume.identity().clusterId().isEmpty()) {
                                world.after(1_000, this::startIfDown);
                            } else {
                                onFatal.accept(cause);
                            }
                            kill();
                        }),
                volume,
                options,
                world.random.split());
        process.afterEachStep(new BrokerChecks(cluster, running)::check);
    }

    /** As {@code kill -9}. */
    void kill() {
        if (isUp()) {
            world.note(this + " exits");
            running.process.exit();
        }
        running = null;
        stopping = false;
        disk.killProcess();
    }

    /** Kills the broker in the middle of a later change to its disk, and then runs {@code next}. */
    void crashAfter(int diskChanges, Runnable next) {
        afterCrash = next;
        disk.crashAfter(diskChanges);
    }

    void losePower() {
        world.note(this + " loses power");
        cluster.network.setDark(id, true);
        kill();
        disk.losePower();
    }

    void wipe() {
        world.note(this + " loses its volume");
        kill();
        disk = new SimulatedDisk(world.random.split());
    }

    /** As SIGTERM; {@code next} runs once the process has ended by itself. */
    void stop(Runnable next) {
        if (isUp() && !stopping) {
            world.note(this + " is asked to stop");
            stopping = true;
            running.stop(() -> {
                kill();
                next.run();
            });
        }
    }

    Path directoryOf(PartitionHistory partition) {
        return RunningBroker.ROOT.resolve(Volume.TOPICS, partition.topicId, Integer.toString(partition.index));
    }

    /** Returns the segment files of a partition, oldest first. */
    List<Path> segmentsOf(PartitionHistory partition) {
        Path directory = directoryOf(partition);
        return LogFile.SEGMENT.offsetsAmong(disk.list(directory)).stream()
                .map(offset -> LogFile.SEGMENT.in(directory, offset))
                .toList();
    }

    Optional<Replica> replica(PartitionHistory partition) {
        return isUp() ? running.replica(partition.topicId, partition.index) : Optional.empty();
    }

    /** Whether the broker takes itself for the partition's leader. */
    boolean leads(PartitionHistory partition) {
        return replica(partition)
                .map(Replica::highWatermark)
                .filter(term -> term.isOpen() && term.isLeader())
                .isPresent();
    }

    @Override
    public String toString() {
        return "broker " + id;
    }
}
