package io.millrace.operator.store;

import io.fabric8.kubernetes.client.KubernetesClientException;
import io.millrace.internal.v1.ChunkedValue;
import io.millrace.internal.v1.ConfigMapHead;
import io.millrace.operator.Failures;
import java.io.IOException;
import java.lang.System.Logger;
import java.util.List;

/** Deletes the chunks that a committed snapshot has made obsolete, however much later. One thread calls at a time. */
final class OldChunks {
    private static final Logger LOG = System.getLogger(OldChunks.class.getName());

    private final ConfigMaps objects;
    private final Chunks chunks;
    private final Head stored;
    // Only the end of a tenure or a failed clean-up leaves chunks that no head names, so the costly list is rare.
    private boolean mayHaveStrays = true;

    /** Reads the head from the API server. */
    interface Head {
        ConfigMapHead read() throws IOException;
    }

    OldChunks(ConfigMaps objects, Chunks chunks, Head stored) {
        this.objects = objects;
        this.chunks = chunks;
        this.stored = stored;
    }

    /** {@code committed} has a new snapshot, and this controller has written it in the place of {@code replaced}. */
    void remove(ConfigMapHead replaced, ConfigMapHead committed) {
        try {
            delete(chunks.namesOf(replaced.getSnapshot()), committed);
            for (ChunkedValue run : replaced.getRunsList()) {
                delete(chunks.namesOf(run), committed);
            }
            if (mayHaveStrays) {
                delete(chunks.olderThan(committed.getSnapshot().getVersion()), committed);
                mayHaveStrays = false;
            }
        } catch (IOException | KubernetesClientException e) {
            mayHaveStrays = true;
            LOG.log(Logger.Level.WARNING, "Old metadata chunks stay until the next snapshot: " + Failures.describe(e));
        }
    }

    /**
     * A restored head names old chunks again, and after a loss low versions are another history's. So the head is read
     * after the names are known, and before each deletion.
     */
    private void delete(List<String> names, ConfigMapHead committed) throws IOException {
        for (String name : names) {
            ConfigMapHead now = stored.read();
            if (now.getControllerEpoch() != committed.getControllerEpoch()
                    || now.getSnapshot().getVersion() < committed.getSnapshot().getVersion()) {
                throw new IOException("the head is no longer this controller's");
            }
            objects.delete(name);
        }
    }
}
