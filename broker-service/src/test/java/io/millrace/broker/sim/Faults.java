package io.millrace.broker.sim;

import io.millrace.base.sim.SimulatedDisk;
import io.millrace.batch.RecordBatch;
import io.millrace.internal.v1.IsrMember;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.Proposal;
import io.millrace.internal.v1.SessionRequest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Injects faults, each of which is undone after a while, or by {@link #heal}. */
final class Faults {
    private static final long LONGEST_MS = 25_000;

    private final SimulatedCluster cluster;
    private final World world;
    private final SimulatedNetwork network;
    private final Controllers controllers;
    private final LossBudget budget;
    private final AdminChanges admin;
    private final Set<Runnable> undos = new LinkedHashSet<>();
    private boolean delaysNextIsrChange;
    private boolean healed;

    Faults(SimulatedCluster cluster) {
        this.cluster = cluster;
        world = cluster.world;
        network = cluster.network;
        controllers = cluster.controllers;
        budget = new LossBudget(cluster);
        admin = new AdminChanges(cluster, budget);
        network.tap(this::watchProposals);
    }

    void inject(Fault fault) {
        PartitionHistory partition = world.anyOf(cluster.history.partitions());
        BrokerHost broker = victim(partition);
        world.note("fault " + fault + ", with " + broker + " and " + partition);
        switch (fault) {
            case KILL -> kill(broker);
            case KILL_SEVERAL ->
                cluster.brokers.stream().filter(_ -> !world.oneIn(4)).forEach(this::kill);
            case CRASH_IN_DISK_OPERATION -> crashInDiskOperation(broker);
            case POWER_LOSS -> cutPower(broker);
            case BLACKOUT -> blackout(broker);
            case WIPE -> wipe(broker);
            case CLEAN_STOP -> broker.stop(() -> restartLater(broker));
            case PAUSE -> withProcess(broker, this::pause);
            case ISOLATE ->
                cut(
                        broker.id,
                        IntStream.range(0, SimulatedNetwork.HOSTS).boxed().toList());
            case CUT_LINK -> cut(broker.id, List.of(victim(partition).id));
            case CUT_FROM_CONTROLLER -> cut(broker.id, Controllers.HOSTS);
            case CUT_FROM_PEERS ->
                cut(broker.id, cluster.brokers.stream().map(peer -> peer.id).toList());
            case DELAY -> delay(broker.id);
            case DELAY_ISR_CHANGE -> delaysNextIsrChange = true;
            case BREAK_STREAMS -> network.breakStreams(stream -> stream.touches(broker.id) && !world.oneIn(3));
            case SLOW_THREADS -> withProcess(broker, this::slowDown);
            case FULL_DISK -> fill(broker.disk());
            case FAILED_FSYNC -> failFsync(broker);
            case FLIP_BIT -> flipBit(broker, partition);
            case PAUSE_CONTROLLER -> pause(controllers.process());
            case RESTART_CONTROLLER -> restartController();
            case CRASH_CONTROLLER_IN_COMMIT -> controllers.disk.crashAfter(world.random.nextInt(20));
            case TAKE_OVER -> takeOver();
            case CHANGE_REPLICAS -> admin.changeReplicas(partition);
            case DRAIN -> later(admin.drain(broker.id));
            case SCALE_DOWN -> admin.scaleDown();
            case ELECT -> admin.elect(partition);
            case STORE_OUTAGE, STORE_FLAKY, STORE_STALE, STORE_SLOW -> later(StoreFaults.inject(cluster, fault));
            case TOGGLE_TIERING -> later(admin.toggleTiering(partition));
            case DELETE_RECORDS -> admin.deleteRecords(partition, broker);
        }
    }

    /** Undoes every fault and starts what is down. The cluster has to do the rest unaided. */
    void heal() {
        world.note("healing");
        healed = true;
        List.copyOf(undos).forEach(this::undo);
        controllers.disk.crashAfter(-1);
        controllers.startIfDown();
        for (BrokerHost broker : cluster.brokers) {
            broker.disk().crashAfter(-1);
            broker.startIfDown();
        }
        admin.cancelDrains();
    }

    /** Most faults hit where they matter. */
    private BrokerHost victim(PartitionHistory partition) {
        PartitionRecord record = partition.record();
        return switch (world.random.nextInt(5)) {
            case 0, 1 -> record.getLeader() >= 0 ? cluster.broker(record.getLeader()) : world.anyOf(cluster.brokers);
            case 2, 3 -> cluster.broker(world.anyOf(record.getReplicasList()));
            default -> world.anyOf(cluster.brokers);
        };
    }

    private void later(Runnable undo) {
        later(world.oneIn(3) ? world.random.nextLong(2_000, LONGEST_MS) : world.spread(2, LONGEST_MS / 4), undo);
    }

    private void later(long delayMs, Runnable undo) {
        undos.add(undo);
        world.after(healed ? 0 : delayMs, () -> undo(undo));
    }

    private void undo(Runnable undo) {
        if (undos.remove(undo)) {
            undo.run();
        }
    }

    private static void withProcess(BrokerHost broker, Consumer<SimulatedProcess> fault) {
        if (broker.isUp()) {
            fault.accept(broker.running().process);
        }
    }

    private void restartLater(BrokerHost broker) {
        later(broker::startIfDown);
    }

    private void kill(BrokerHost broker) {
        broker.kill();
        restartLater(broker);
    }

    private void cutPower(BrokerHost broker) {
        if (budget.tryPowerLoss(broker.id)) {
            broker.losePower();
        }
        kill(broker);
    }

    private void crashInDiskOperation(BrokerHost broker) {
        if (world.oneIn(3)) {
            // So that it crashes while it recovers.
            kill(broker);
        }
        Consumer<BrokerHost> next = world.oneIn(2) ? this::cutPower : this::kill;
        broker.crashAfter((int) world.spread(1, 60) - 1, () -> next.accept(broker));
    }

    /** Every process ends at once, and as many hosts lose power as the budget allows. */
    private void blackout(BrokerHost first) {
        int count = cluster.brokers.size();
        IntStream.range(0, count).forEach(i -> cutPower(cluster.broker((first.id + i) % count)));
        if (world.oneIn(2)) {
            restartController();
        }
    }

    private void wipe(BrokerHost broker) {
        if (budget.tryWipe(broker.id)) {
            broker.wipe();
            restartLater(broker);
        }
    }

    private void pause(SimulatedProcess process) {
        process.pause();
        later(() -> {
            world.note(process.name + " resumes");
            process.resume();
        });
    }

    private void slowDown(SimulatedProcess process) {
        process.slowDown(world.spread(10, 3_000), world.oneIn(2) ? world.spread(5, 300) : 0);
        later(() -> process.slowDown(0, 0));
    }

    private void cut(int host, List<Integer> others) {
        int directions = world.random.nextInt(4);
        List<Runnable> mends = new ArrayList<>();
        for (int other : others) {
            if (directions != 0) {
                network.cut(host, other);
                mends.add(() -> network.mend(host, other));
            }
            if (directions != 1) {
                network.cut(other, host);
                mends.add(() -> network.mend(other, host));
            }
        }
        String cut = "the cut " + host + (directions == 0 ? " < " : directions == 1 ? " > " : " <> ") + others;
        world.note(cut + " begins");
        later(() -> {
            world.note(cut + " ends");
            mends.forEach(Runnable::run);
        });
    }

    private void delay(int host) {
        for (int other = 0; other < SimulatedNetwork.HOSTS; other++) {
            boolean outwards = world.oneIn(2);
            int from = outwards ? host : other;
            int to = outwards ? other : host;
            network.delay(from, to, world.spread(5, 2_000));
            later(() -> network.delay(from, to, 0));
        }
    }

    private void watchProposals(int from, int to, Object message) {
        if (!delaysNextIsrChange || healed || !(message instanceof SessionRequest request)) {
            return;
        }
        for (Proposal proposal : request.getProposals().getProposalsList()) {
            List<Integer> isr = cluster.image()
                    .topic(proposal.getTopicId())
                    .partitions()
                    .get(proposal.getPartition())
                    .getIsrList();
            for (IsrMember member : proposal.getIsr().getMembersList()) {
                if (delaysNextIsrChange && !isr.contains(member.getBrokerId())) {
                    delaysNextIsrChange = false;
                    delayIsrChange(cluster.broker(from), to, cluster.broker(member.getBrokerId()));
                }
            }
        }
    }

    /** Holds up a request to admit a follower, or the news of it, while the follower falls behind or starts anew. */
    private void delayIsrChange(BrokerHost leader, int controller, BrokerHost joiner) {
        world.note("delaying the request of " + leader + " to admit " + joiner);
        boolean holdsRequest = world.oneIn(2);
        int from = holdsRequest ? leader.id : controller;
        int to = holdsRequest ? controller : leader.id;
        long delayMs = world.spread(200, 2_500);
        network.cut(from, to);
        network.cut(leader.id, joiner.id);
        later(world.delay(20), () -> {
            if (holdsRequest && !healed) {
                Consumer<BrokerHost> loss = world.oneIn(3) ? this::wipe : this::cutPower;
                loss.accept(joiner);
                later(50, joiner::startIfDown);
            }
        });
        later(delayMs, () -> network.mend(from, to));
        later(delayMs + 50, () -> {
            if (!healed && !world.oneIn(3)) {
                kill(leader);
            }
            later(() -> network.mend(leader.id, joiner.id));
        });
    }

    private void fill(SimulatedDisk disk) {
        disk.leaveFree(world.oneIn(2) ? world.delay(300) : RunningBroker.RESERVE_BYTES + world.delay(500));
        later(disk::addAmpleSpace);
    }

    /** A replica stays failed until its broker is restarted, so this fault ends with a restart. */
    private void failFsync(BrokerHost broker) {
        SimulatedDisk disk = broker.disk();
        disk.failNextSync(file -> file.toString().endsWith(".log"));
        later(() -> {
            disk.failNextSync(_ -> false);
            kill(broker);
        });
    }

    private void flipBit(BrokerHost broker, PartitionHistory partition) {
        List<Path> segments = broker.segmentsOf(partition);
        if (segments.isEmpty() || !partition.record().getReplicasList().contains(broker.id)) {
            return;
        }
        Path segment = world.anyOf(segments);
        try {
            int size = Math.min(
                    broker.disk().syncedSize(segment),
                    committedBytes(broker.disk().contentOf(segment), partition));
            if (size > 0 && budget.tryDamage(broker.id, partition)) {
                int position = world.random.nextInt(size);
                world.note("flipping a bit of byte " + position + " of " + size + " in " + segment.getFileName());
                broker.disk().decay(segment, position, world.random.nextInt(8));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A record that was never committed may have no second copy, and repair is promised only from peers. */
    private static int committedBytes(byte[] segment, PartitionHistory partition) {
        int end = 0;
        while (end + RecordBatch.HEADER_BYTES <= segment.length) {
            RecordBatch batch = RecordBatch.at(segment, end);
            if (!batch.hasPlausibleHeader() || batch.sizeInBytes() > segment.length - end || batch.baseOffset() < 0) {
                break;
            }
            PartitionHistory.Committed known = partition.at(batch.baseOffset());
            if (known == null || known.writtenInEpoch() != batch.leaderEpoch()) {
                break;
            }
            end += batch.sizeInBytes();
        }
        return end;
    }

    private void restartController() {
        controllers.losePower();
        later(controllers::startIfDown);
    }

    private void takeOver() {
        controllers.takeOver();
        later(controllers::retireDeposed);
    }
}
