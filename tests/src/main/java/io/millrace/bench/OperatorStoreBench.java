package io.millrace.bench;

import static com.google.common.base.Preconditions.checkState;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.millrace.bench.controller.Population;
import io.millrace.bench.controller.SimulatedBrokers;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.store.MetadataStore;
import io.millrace.internal.v1.Commit;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.Snapshot;
import io.millrace.kubernetes.ControlPlane;
import io.millrace.operator.OperatorSettings;
import io.millrace.operator.store.KubernetesMetadataStore;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Level;
import java.util.logging.Logger;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Times the Kubernetes store on a real API server and etcd, with the metadata of a simulated cluster. */
@Command(
        name = "operator-store",
        description = "On a real API server: commits, snapshots and take-overs with 200,000 partitions.")
final class OperatorStoreBench implements Callable<Integer> {
    private static final String NAMESPACE = "default";
    private static final Quantity TIME = new Quantity("Time, ms", Target.atMost(10));
    private static final Quantity STORED = new Quantity("Stored just before a snapshot", Target.atMost(11));
    private static final int SMALL_COMMITS = 20;
    // The store's own limits: it has most to read when its runs are as many, and as large together, as they get.
    private static final int RUNS = 64;
    private static final int LEAST_RUN_BYTES = 33 << 10;

    @Mixin
    private Repeats repeats = new Repeats(2);

    private Report report = Report.ofGrowth();
    private int installations;

    @Override
    public Integer call() throws IOException {
        Logger.getLogger("").setLevel(Level.WARNING);
        try (ControlPlane plane = ControlPlane.startApiServerOnly()) {
            // Once for the compiler.
            measure(plane, Size.TENTH, 4, 1);
            if (!repeats.isSmoke()) {
                report = Report.ofGrowth();
                for (Size size : Size.values()) {
                    measure(plane, size, size.of(ControllerBench.BROKERS), repeats.runs());
                }
            }
        }
        System.out.printf(
                "The Kubernetes store with %,d partitions; %s%n%n%s",
                ControllerBench.BROKERS * Population.PARTITIONS, Report.machine(), report);
        return 0;
    }

    private void measure(ControlPlane plane, Size size, int brokers, int runs) throws IOException {
        var cluster = new SimulatedBrokers(brokers);
        new Population(cluster, brokers).create();
        ClusterImage whole = cluster.image();
        cluster.kill(1);
        List<MetadataRecord> failure = Commit.parseFrom(cluster.lastCommit()).getRecordsList();
        Snapshot snapshot = whole.toSnapshot();
        int runBytes = Math.max(LEAST_RUN_BYTES, snapshot.getSerializedSize() / RUNS);
        List<MetadataRecord> everyPartition = snapshot.getRecordsList().stream()
                .filter(MetadataRecord::hasPartition)
                .toList();
        for (int run = 0; run < runs; run++) {
            var store = new Installation(plane, size, whole);
            // A store that is empty takes any later version as a snapshot.
            var _ = store.commit(List.of());
            store.cleanUp().join();
            report.add(TIME, "A broker's failure", size, store.commit(failure));
            for (int commit = 0; commit < SMALL_COMMITS; commit++) {
                report.add(TIME, "One partition's change", size, store.commit(List.of(failure.getLast())));
            }
            store.fill(failure.subList(0, runBytes / failure.getLast().getSerializedSize()));
            store.measureStored();
            report.add(TIME, "Take over just before a snapshot", size, store.takeOver());
            report.add(TIME, "A broker's failure that falls due as a snapshot", size, store.commit(failure));
            long start = System.nanoTime();
            CompletableFuture<Void> cleanUp = store.cleanUp();
            report.add(TIME, "A broker's failure while old chunks are deleted", size, store.commit(failure));
            cleanUp.join();
            report.add(
                    TIME, "Delete the old chunks, which no commit waits for", size, ControllerBench.millisSince(start));
            report.add(TIME, "Every partition's change, as when a rack fails", size, store.commit(everyPartition));
        }
    }

    /** One installation's store, and the image that it should hold. */
    private final class Installation {
        private final ControlPlane plane;
        private final Size size;
        private final OperatorSettings settings = OperatorSettings.from(Map.of(
                "MILLRACE_NAME",
                "bench" + installations++,
                "MILLRACE_NAMESPACE",
                NAMESPACE,
                "MILLRACE_POD_NAME",
                "operator"));
        private final Queue<Runnable> cleanUps = new ArrayDeque<>();
        private MetadataStore store;
        private ClusterImage image;

        Installation(ControlPlane plane, Size size, ClusterImage image) throws IOException {
            this.plane = plane;
            this.size = size;
            this.image = image;
            store = open();
            store.takeOver();
        }

        double commit(List<MetadataRecord> records) throws IOException {
            Commit commit = next(records);
            ClusterImage after = image.apply(commit);
            long start = System.nanoTime();
            store.commit(commit, after::toSnapshot);
            image = after;
            return ControllerBench.millisSince(start);
        }

        /** Commits until the store asks for a snapshot, and breaks that commit off before it has written anything. */
        void fill(List<MetadataRecord> records) throws IOException {
            try {
                while (true) {
                    store.commit(next(records), () -> {
                        throw new CancellationException();
                    });
                    image = image.apply(next(records));
                }
            } catch (CancellationException _) {
                // The next commit of this size will be a snapshot.
            }
        }

        /** Starts what the last snapshot has left to do. */
        CompletableFuture<Void> cleanUp() {
            return CompletableFuture.runAsync(cleanUps.remove());
        }

        double takeOver() throws IOException {
            long start = System.nanoTime();
            store = open();
            MetadataStore.Contents contents = store.takeOver();
            ClusterImage loaded = ClusterImage.of(contents.snapshot()).applyAll(contents.commits());
            double millis = ControllerBench.millisSince(start);
            checkState(loaded.equals(image), "a take-over found other metadata than was committed");
            return millis;
        }

        void measureStored() {
            List<ConfigMap> objects = plane.client()
                    .configMaps()
                    .inNamespace(NAMESPACE)
                    .withLabel("millrace.io/metadata-of", settings.name())
                    .list()
                    .getItems();
            long bytes = objects.stream()
                    .flatMap(object -> object.getBinaryData().values().stream())
                    .mapToLong(data -> Base64.getDecoder().decode(data).length)
                    .sum();
            report.add(STORED, "ConfigMaps", size, objects.size());
            report.add(STORED, "KiB", size, bytes / 1024.0);
        }

        private Commit next(List<MetadataRecord> records) {
            return Commit.newBuilder()
                    .setVersion(image.version() + 1)
                    .addAllRecords(records)
                    .build();
        }

        private MetadataStore open() {
            return new KubernetesMetadataStore(plane.client(), settings, () -> true, cleanUps::add);
        }
    }
}
