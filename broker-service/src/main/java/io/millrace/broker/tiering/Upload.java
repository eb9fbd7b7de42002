package io.millrace.broker.tiering;

import io.millrace.base.DamagedFileException;
import io.millrace.base.Envelope;
import io.millrace.internal.v1.Block;
import io.millrace.internal.v1.Manifest;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A finished upload. Its manifest's key holds all of this, so that a listing is enough to make a catalogue.
 *
 * @param lastEpoch the leader epoch of its last batch
 */
record Upload(UploadId id, int lastEpoch, long sizeBytes, long maxTimestampMs, long lastAppendMs) {
    private static final Envelope MANIFEST = new Envelope("MMAN", 1);

    long baseOffset() {
        return id.baseOffset();
    }

    long nextOffset() {
        return id.nextOffset();
    }

    String manifestKey() {
        return id.key() + "." + lastEpoch + "." + sizeBytes + "." + maxTimestampMs + "." + lastAppendMs + ".manifest";
    }

    void writeManifest(ObjectStore store, Manifest manifest) throws IOException {
        store.put(manifestKey(), MANIFEST.wrap(manifest.toByteArray()));
    }

    Manifest readManifest(ObjectStore store) throws IOException {
        Path name = Path.of(manifestKey());
        Manifest manifest = Manifest.parseFrom(MANIFEST.unwrap(store.get(manifestKey()), name));
        List<Block> blocks = manifest.getBlocksList();
        String folder = Folder.of(manifest.getClusterId(), manifest.getTopicId(), manifest.getPartition())
                .prefix();
        if (!folder.equals(id.folder().prefix())
                || manifest.getBaseOffset() != baseOffset()
                || blocks.isEmpty()
                || blocks.getLast().getNextOffset() != nextOffset()
                || blocks.stream().mapToLong(Block::getSizeBytes).sum() != sizeBytes) {
            throw new DamagedFileException(name, "it describes another object");
        }
        return manifest;
    }

    /** Returns the manifest, or null if it is lost. Any other failure may pass. */
    @Nullable
    Manifest readManifestIfSound(ObjectStore store) throws IOException {
        try {
            return readManifest(store);
        } catch (NoSuchFileException | DamagedFileException _) {
            return null;
        }
    }
}
