package io.millrace.operator.store;

import com.google.protobuf.ByteString;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.millrace.base.DamagedFileException;
import io.millrace.base.Envelope;
import io.millrace.base.Uuids;
import io.millrace.controller.store.MetadataStore;
import io.millrace.internal.v1.ChunkedValue;
import io.millrace.internal.v1.Commit;
import io.millrace.internal.v1.Commits;
import io.millrace.internal.v1.ConfigMapHead;
import io.millrace.internal.v1.Snapshot;
import io.millrace.operator.OperatorSettings;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/**
 * Keeps the metadata in a small head ConfigMap and the immutable chunks that it names. Every write of the head is a
 * compare-and-swap, and that alone fences a deposed controller.
 */
public final class KubernetesMetadataStore implements MetadataStore {
    private static final Envelope HEAD = new Envelope("MKHD", 1);
    // With the names of the runs, in base64 and with the object's own fields, that stays below 64 KiB.
    private static final int MAX_INLINE_BYTES = 32 << 10;
    // Bounds the reads of a take-over.
    private static final int MAX_RUNS = 64;

    private final RandomGenerator random = new SecureRandom();
    private final String headName;
    private final ConfigMaps objects;
    private final Chunks chunks;
    private final OldChunks oldChunks;
    private final Executor cleaner;
    private Stored current;

    /** The head as it was read or written. An object without a resource version stands for none. */
    private record Stored(ConfigMap object, ConfigMapHead head) {
        boolean exists() {
            return object.getMetadata().getResourceVersion() != null;
        }

        /** Whoever adds a label changes the resource version too, and deposes nobody. */
        boolean isSameAs(Stored other) {
            return head.equals(other.head)
                    && Objects.equals(
                            object.getMetadata().getUid(),
                            other.object.getMetadata().getUid());
        }
    }

    /**
     * Makes no call yet.
     *
     * @param client one with a request timeout, after which the store repeats a call
     * @param keepTrying asked before each call; once it says no, the store fails
     * @param cleaner deletes old chunks, one task at a time, so that no commit waits for that
     */
    public KubernetesMetadataStore(
            KubernetesClient client, OperatorSettings settings, BooleanSupplier keepTrying, Executor cleaner) {
        headName = settings.headName();
        objects = new ConfigMaps(client, settings.namespace(), settings.name(), keepTrying);
        chunks = new Chunks(objects, headName, random);
        oldChunks = new OldChunks(objects, chunks, () -> read().head());
        this.cleaner = cleaner;
        current = absent();
    }

    /** Reads everything before it writes, so that a store that it cannot use is left as it was. */
    @Override
    public Contents takeOver() throws IOException {
        Map<ChunkedValue, ByteString> loaded = new HashMap<>();
        while (true) {
            current = read();
            Contents contents;
            try {
                contents = load(current.head(), loaded);
            } catch (DamagedFileException e) {
                if (read().isSameAs(current)) {
                    throw e;
                }
                // The controller before has moved on to a newer snapshot, and removed this one.
                continue;
            }
            if (swap(current.head().toBuilder().setControllerEpoch(contents.controllerEpoch()))
                    .isEmpty()) {
                return contents;
            }
        }
    }

    @Override
    public void commit(Commit commit, Supplier<Snapshot> snapshotAfter) throws IOException {
        ConfigMapHead head = current.head();
        ConfigMapHead.Builder next = head.toBuilder().setVersion(commit.getVersion());
        Commits recent = Commits.newBuilder()
                .addAllCommits(head.getCommitsList())
                .addCommits(commit)
                .build();
        boolean spills = recent.getSerializedSize() > MAX_INLINE_BYTES;
        boolean needsSnapshot = commit.getVersion() != head.getVersion() + 1 || (spills && isSnapshotDue(head, recent));
        if (needsSnapshot) {
            next.clearRuns()
                    .clearCommits()
                    .setSnapshot(write(commit, snapshotAfter.get().toByteString()));
        } else if (spills) {
            next.clearCommits().addRuns(write(commit, recent.toByteString()));
        } else {
            next.addCommits(commit);
        }
        Optional<Stored> instead = swap(next);
        if (instead.isPresent()) {
            throw deposedBy(instead.get());
        }
        if (needsSnapshot) {
            ConfigMapHead committed = current.head();
            cleaner.execute(() -> oldChunks.remove(head, committed));
        }
    }

    @Override
    public void requireNoSuccessor() throws IOException {
        Stored found = read();
        if (!found.isSameAs(current)) {
            throw deposedBy(found);
        }
        current = found;
    }

    private Contents load(ConfigMapHead head, Map<ChunkedValue, ByteString> loaded) throws IOException {
        Snapshot snapshot = Snapshot.parseFrom(load(head.getSnapshot(), loaded));
        List<Commit> commits = new ArrayList<>();
        for (ChunkedValue run : head.getRunsList()) {
            commits.addAll(Commits.parseFrom(load(run, loaded)).getCommitsList());
        }
        commits.addAll(head.getCommitsList());
        return new Contents(head.getControllerEpoch() + 1, snapshot, commits);
    }

    private ByteString load(ChunkedValue value, Map<ChunkedValue, ByteString> loaded) throws IOException {
        ByteString bytes = loaded.get(value);
        if (bytes == null) {
            bytes = chunks.read(value);
            loaded.put(value, bytes);
        }
        return bytes;
    }

    private ChunkedValue write(Commit commit, ByteString bytes) throws IOException {
        return chunks.write(current.head().getControllerEpoch(), commit.getVersion(), bytes);
    }

    /** etcd keeps every write for minutes, so a snapshot waits until the commits since the last one outweigh it. */
    private static boolean isSnapshotDue(ConfigMapHead head, Commits recent) {
        long runBytes =
                head.getRunsList().stream().mapToLong(ChunkedValue::getBytes).sum();
        return head.getRunsCount() >= MAX_RUNS
                || runBytes >= Math.max(head.getSnapshot().getBytes(), recent.getSerializedSize());
    }

    /**
     * Replaces the current head, or returns what has taken its place. It returns only once the stored head has changed,
     * after which no attempt that timed out can still land.
     */
    private Optional<Stored> swap(ConfigMapHead.Builder wanted) throws IOException {
        ConfigMapHead next = wanted.setCommitId(Uuids.random(random)).build();
        while (true) {
            Optional<ConfigMap> written = objects.swap(ConfigMaps.holding(current.object(), HEAD, next.toByteArray()));
            Stored found = written.isPresent() ? new Stored(written.get(), next) : read();
            boolean won = found.head().getCommitId().equals(next.getCommitId());
            if (!won && !found.isSameAs(current)) {
                return Optional.of(found);
            }
            current = found;
            if (won) {
                return Optional.empty();
            }
        }
    }

    private Stored read() throws IOException {
        Optional<ConfigMap> object = objects.read(headName);
        return object.isEmpty()
                ? absent()
                : new Stored(object.get(), ConfigMapHead.parseFrom(objects.open(object.get(), HEAD)));
    }

    private Stored absent() {
        return new Stored(objects.blank(headName), ConfigMapHead.getDefaultInstance());
    }

    private IOException deposedBy(Stored found) {
        long epoch = found.head().getControllerEpoch();
        if (epoch > current.head().getControllerEpoch()) {
            return new IOException("another controller took over " + objects.source(headName) + " in epoch " + epoch);
        }
        return new IOException(objects.source(headName)
                + (found.exists()
                        ? " was replaced by a copy at version " + found.head().getVersion()
                        : " was deleted"));
    }
}
