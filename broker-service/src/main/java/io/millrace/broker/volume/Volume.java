package io.millrace.broker.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.api.Features;
import io.millrace.base.DamagedFileException;
import io.millrace.base.Disk;
import io.millrace.base.Envelope;
import io.millrace.base.Uuids;
import io.millrace.broker.log.Log;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.Snapshot;
import java.io.Closeable;
import java.io.IOException;
import java.lang.System.Logger;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;

/** A data directory that this process has locked. Its calls block, and those that change it come one at a time. */
public final class Volume implements Closeable {
    public static final String TOPICS = "topics";
    public static final String LOCK_FILE = "lock";

    private static final Logger LOG = System.getLogger(Volume.class.getName());
    private static final String CLEAN_STOP_FILE = "clean-stop";
    private static final String REMOVED_SUFFIX = ".removed";
    private static final Pattern PARTITION_NAME = Pattern.compile("0|[1-9][0-9]{0,8}");
    private static final String IMAGE_FILE = "image";
    private static final Envelope CLEAN_STOP = new Envelope("MSTP", 1);
    private static final Envelope IMAGE = new Envelope("MIMG", 1);

    private final Disk disk;
    private final Path root;
    private final Closeable lock;
    private final String cleanlyStoppedIncarnation;
    private volatile VolumeIdentity identity;
    private volatile ClusterImage storedImage;

    private Volume(Disk disk, Path root, Closeable lock, VolumeIdentity identity) throws IOException {
        this.disk = disk;
        this.root = root;
        this.lock = lock;
        this.identity = identity;
        storedImage = readImage(disk, root);
        cleanlyStoppedIncarnation = takeCleanStop();
    }

    /** Locks a directory, creating it if need be. An exception's message is fit to be the reason for not starting. */
    public static Volume open(Disk disk, Path root, int brokerId, RandomGenerator random) throws IOException {
        createDurably(disk, root);
        Closeable lock = disk.tryLock(root.resolve(LOCK_FILE))
                .orElseThrow(() -> new IOException("data directory " + root
                        + " is in use by another Millrace server; stop that one, or choose another --data"));
        try {
            return new Volume(disk, root, lock, identify(disk, root, brokerId, random));
        } catch (IOException e) {
            lock.close();
            throw e;
        }
    }

    /** Returns the metadata that the volume's broker last acted on, or an empty image. It needs no lock. */
    public static ClusterImage readImage(Disk disk, Path root) throws IOException {
        try {
            Snapshot snapshot = Snapshot.parseFrom(IMAGE.read(disk, root.resolve(IMAGE_FILE)));
            Features.requireReadable("data directory " + root, snapshot.getRecordsList());
            return ClusterImage.of(snapshot);
        } catch (NoSuchFileException _) {
            return ClusterImage.EMPTY;
        } catch (DamagedFileException e) {
            LOG.log(Logger.Level.WARNING, e.getMessage() + "; the controller's copy will replace it");
            return ClusterImage.EMPTY;
        }
    }

    private static VolumeIdentity identify(Disk disk, Path root, int brokerId, RandomGenerator random)
            throws IOException {
        if (disk.exists(root.resolve(VolumeIdentity.FILE_NAME))) {
            VolumeIdentity identity = VolumeIdentity.read(disk, root);
            if (identity.brokerId() != brokerId) {
                throw new IOException("data directory " + root + " belongs to broker " + identity.brokerId()
                        + ", not to broker " + brokerId + "; start with --id " + identity.brokerId());
            }
            return identity;
        }
        if (!disk.list(root.resolve(TOPICS)).isEmpty()) {
            throw new IOException("data directory " + root + " holds topics but no identity file;"
                    + " restore that file, or choose another --data");
        }
        VolumeIdentity identity = new VolumeIdentity("", brokerId, Uuids.random(random));
        identity.write(disk, root);
        return identity;
    }

    private static void createDurably(Disk disk, Path directory) throws IOException {
        Path parent = directory.getParent();
        if (parent != null && !disk.exists(directory)) {
            createDurably(disk, parent);
            disk.createDirectories(directory);
            disk.syncDirectory(parent);
        }
    }

    /** The marker must be durably gone before anything is written, or a crash could pass for a clean stop. */
    private String takeCleanStop() throws IOException {
        Path file = root.resolve(CLEAN_STOP_FILE);
        String incarnation;
        try {
            incarnation = new String(CLEAN_STOP.read(disk, file), UTF_8);
        } catch (NoSuchFileException | DamagedFileException _) {
            incarnation = "";
        }
        disk.delete(file);
        disk.syncDirectory(root);
        return incarnation;
    }

    public Path root() {
        return root;
    }

    public VolumeIdentity identity() {
        return identity;
    }

    /** The incarnation that used the volume last if it stopped cleanly, and otherwise empty. */
    public String cleanlyStoppedIncarnation() {
        return cleanlyStoppedIncarnation;
    }

    /** The metadata last stored. Every partition of this broker in it had a directory by then. */
    public ClusterImage storedImage() {
        return storedImage;
    }

    public void joinCluster(String clusterId) throws IOException {
        if (identity.clusterId().isEmpty()) {
            VolumeIdentity joined = new VolumeIdentity(clusterId, identity.brokerId(), identity.volumeId());
            joined.write(disk, root);
            identity = joined;
        }
    }

    /** Stores an image, unless a newer one is stored, and returns the bytes written. It may run beside the other methods. */
    public synchronized int storeImage(ClusterImage image) throws IOException {
        if (image.version() <= storedImage.version()) {
            return 0;
        }
        byte[] bytes = image.toSnapshot().toByteArray();
        IMAGE.write(disk, root.resolve(IMAGE_FILE), bytes);
        storedImage = image;
        return bytes.length;
    }

    /** Records that every log was synced and closed. */
    public void markCleanStop(String incarnation) throws IOException {
        CLEAN_STOP.write(disk, root.resolve(CLEAN_STOP_FILE), incarnation.getBytes(UTF_8));
    }

    public Path partitionDirectory(String topicId, int partition) {
        return topicDirectory(topicId).resolve(Integer.toString(partition));
    }

    public boolean hasPartition(String topicId, int partition) throws IOException {
        return disk.exists(partitionDirectory(topicId, partition));
    }

    /** Returns the numbers of a topic's logs, whatever the metadata says of them. */
    public List<Integer> partitionsOf(String topicId) throws IOException {
        return disk.list(topicDirectory(topicId)).stream()
                .filter(PARTITION_NAME.asMatchPredicate())
                .map(Integer::valueOf)
                .toList();
    }

    /** Tells which of a topic's partitions have a log now, or what a crash has left of its removal. */
    public IntPredicate partitionsWithFiles(String topicId) throws IOException {
        Set<String> names = Set.copyOf(disk.list(topicDirectory(topicId)));
        return partition -> names.contains(Integer.toString(partition)) || names.contains(partition + REMOVED_SUFFIX);
    }

    /** Durably creates empty logs for those of the partitions that have none. */
    public void createPartitions(String topicId, List<Integer> partitions) throws IOException {
        for (int partition : partitions) {
            disk.createDirectories(partitionDirectory(topicId, partition));
            Log.create(disk, partitionDirectory(topicId, partition));
        }
        // Opening a log syncs its own directory.
        disk.syncDirectory(topicDirectory(topicId));
        disk.syncDirectory(root.resolve(TOPICS));
        disk.syncDirectory(root);
    }

    /** Removes the log of a partition that has moved elsewhere, in one step as far as a crash can tell. */
    public void removePartition(String topicId, int partition) throws IOException {
        Path doomed = topicDirectory(topicId).resolve(partition + REMOVED_SUFFIX);
        disk.deleteTree(doomed);
        if (hasPartition(topicId, partition)) {
            disk.rename(partitionDirectory(topicId, partition), doomed);
            disk.syncDirectory(topicDirectory(topicId));
            disk.deleteTree(doomed);
        }
    }

    /** Keeps a partition's log out of use for good. It happens once for each {@code metadataVersion}. */
    public void setAside(String topicId, int partition, long metadataVersion) throws IOException {
        Path aside = topicDirectory(topicId).resolve(partition + ".aside-" + metadataVersion);
        if (hasPartition(topicId, partition) && !disk.exists(aside)) {
            disk.rename(partitionDirectory(topicId, partition), aside);
            disk.syncDirectory(topicDirectory(topicId));
            LOG.log(Logger.Level.WARNING, "Set " + aside + " aside after a recovery; delete it when it is of no use");
        }
    }

    public void purge(String topicId) throws IOException {
        if (disk.exists(root.resolve(TOPICS))) {
            disk.deleteTree(topicDirectory(topicId));
            disk.syncDirectory(root.resolve(TOPICS));
        }
    }

    /** Returns the directories that belong to no topic of {@code image}. They are kept: absence never deletes. */
    public List<Path> unknownDirectories(ClusterImage image) throws IOException {
        return disk.list(root.resolve(TOPICS)).stream()
                .filter(name -> !image.topics().containsKey(name))
                .map(this::topicDirectory)
                .toList();
    }

    private Path topicDirectory(String topicId) {
        return root.resolve(TOPICS).resolve(topicId);
    }

    @Override
    public void close() throws IOException {
        lock.close();
    }
}
