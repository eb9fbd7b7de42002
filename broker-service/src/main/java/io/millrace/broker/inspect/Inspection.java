package io.millrace.broker.inspect;

import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import io.millrace.base.SystemDisk;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.BatchScanner;
import io.millrace.broker.log.LogFile;
import io.millrace.broker.log.LogStart;
import io.millrace.broker.volume.Volume;
import io.millrace.broker.volume.VolumeIdentity;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Walks a segment file, a partition's or a topic's directory, or a whole volume, and checks every batch. */
public final class Inspection {
    private final Disk disk;
    private final Findings findings;
    private final ClusterImage image;

    private Inspection(Disk disk, Findings findings, ClusterImage image) {
        this.disk = disk;
        this.findings = findings;
        this.image = image;
    }

    /** Reports on {@code target}. An exception's message is fit to show. */
    public static void run(Path target, Findings findings) throws IOException {
        Disk disk = new SystemDisk();
        if (!disk.exists(target)) {
            throw new NoSuchFileException(target.toString(), null, "no such file or directory");
        }
        Path path = target.toRealPath();
        // The volume, if the target lies in one, knows the topics' names and says which format its files have.
        Path root = path;
        while (root != null && !isVolume(disk, root)) {
            root = root.getParent();
        }
        VolumeIdentity identity = root == null ? null : VolumeIdentity.read(disk, root);
        Inspection inspection =
                new Inspection(disk, findings, root == null ? ClusterImage.EMPTY : Volume.readImage(disk, root));
        if (identity != null && path.equals(root)) {
            findings.volume(path, identity);
            inspection.directory(path.resolve(Volume.TOPICS), 2);
        } else if (!disk.isDirectory(path)) {
            inspection.segment(path);
        } else if (!inspection.directory(path, 2)) {
            throw new IOException(target + " is not a Millrace data directory, nor a topic or partition in one");
        }
    }

    private static boolean isVolume(Disk disk, Path path) throws IOException {
        return disk.isDirectory(path)
                && disk.exists(path.resolve(VolumeIdentity.FILE_NAME))
                && (disk.exists(path.resolve(Volume.LOCK_FILE)) || disk.exists(path.resolve(Volume.TOPICS)));
    }

    /** Reports the partitions at most {@code depth} levels down, and returns whether there were any. */
    private boolean directory(Path directory, int depth) throws IOException {
        List<String> names = disk.list(directory);
        Optional<LogStart> start = LogStart.among(names);
        List<Long> segments = LogFile.SEGMENT.offsetsAmong(names);
        if (start.isPresent() || !segments.isEmpty()) {
            partition(directory, start.map(LogStart::local).orElseGet(segments::getFirst), segments);
            return true;
        }
        boolean found = false;
        // By length first, which puts partition 2 before partition 10.
        for (String name :
                names.stream().sorted(Comparator.comparingInt(String::length)).toList()) {
            if (depth > 0 && disk.isDirectory(directory.resolve(name))) {
                found |= directory(directory.resolve(name), depth - 1);
            }
        }
        return found;
    }

    private void partition(Path directory, long startOffset, List<Long> segments) throws IOException {
        Path parent = directory.getParent();
        TopicImage topic = parent == null ? null : image.topics().get(String.valueOf(parent.getFileName()));
        String name = String.valueOf(directory.getFileName());
        findings.partition(
                directory,
                Optional.ofNullable(topic).map(TopicImage::describe),
                name.matches("\\d{1,9}") ? Integer.parseInt(name) : -1,
                startOffset);
        long expected = startOffset;
        long reached = 0;
        for (long baseOffset : segments) {
            if (baseOffset < reached) {
                continue; // Compaction has merged it into the one before, and it is about to be deleted.
            }
            Path file = LogFile.SEGMENT.in(directory, baseOffset);
            if (baseOffset > expected) {
                findings.problem(file, "offsets " + expected + " to " + (baseOffset - 1) + " before it cannot be read");
            }
            reached = segment(file);
            expected = Math.max(expected, reached);
        }
    }

    /** Returns the offset after the last sound batch. */
    private long segment(Path path) throws IOException {
        try (DiskFile file = disk.open(path, Disk.Mode.READ)) {
            long sizeBytes = file.size();
            OptionalLong named = LogFile.SEGMENT.offsetOf(String.valueOf(path.getFileName()));
            long baseOffset = named.isPresent() ? named.getAsLong() : firstOffset(path, file);
            BatchScanner scanner = new BatchScanner(file, 0, baseOffset, sizeBytes, BatchScanner.BULK_WINDOW_BYTES);
            long batches = 0;
            long records = 0;
            for (RecordBatch batch = scanner.batch(); batch != null; batch = scanner.batch()) {
                findings.batch(path, scanner.position(), batch);
                batches++;
                records += batch.isControl() ? 0 : batch.recordCount();
                scanner.advance(batch);
            }
            findings.segment(path, baseOffset, scanner.offset(), sizeBytes, batches, records);
            if (!scanner.atEnd()) {
                findings.problem(
                        path,
                        scanner.problem() + ", at position " + scanner.position() + " and offset " + scanner.offset());
            }
            return scanner.offset();
        }
    }

    /** For a segment that was copied under another name. */
    private static long firstOffset(Path path, DiskFile file) throws IOException {
        byte[] header = new byte[RecordBatch.HEADER_BYTES];
        file.read(ByteBuffer.wrap(header), 0);
        if (!RecordBatch.at(header, 0).hasPlausibleHeader()) {
            throw new IOException(path + " is not a segment; name a .log file or a directory");
        }
        return RecordBatch.at(header, 0).baseOffset();
    }
}
