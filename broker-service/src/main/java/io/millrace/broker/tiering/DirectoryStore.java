package io.millrace.broker.tiering;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.base.DamagedFileException;
import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import io.millrace.base.Envelope;
import io.millrace.base.Invariant;
import io.millrace.base.Uuids;
import io.millrace.base.WholeFiles;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.LongPredicate;
import java.util.random.RandomGenerator;

/** Objects as files, each under its key. Several processes may share the directory. */
public final class DirectoryStore implements ObjectStore {
    private static final String ID_FILE = "store-id";
    private static final Envelope ID = new Envelope("MSID", 1);

    private final Disk disk;
    private final Path root;
    private final LongPredicate takeSpace;
    // Keeps an empty directory from being removed just before a file is created in it.
    private final Object directories = new Object();

    /** {@code takeSpace} says whether so many more bytes may be written. */
    public DirectoryStore(Disk disk, Path root, LongPredicate takeSpace) {
        this.disk = disk;
        this.root = root;
        this.takeSpace = takeSpace;
    }

    /** Returns what tells this directory from one at the same path on another machine. The first call makes it up. */
    public String identify(RandomGenerator random) throws IOException {
        createDurably(root);
        Path file = root.resolve(ID_FILE);
        if (!disk.exists(file)) {
            try (Closeable _ = disk.tryLock(root.resolve(ID_FILE + ".lock")).orElseThrow(() -> busy(file))) {
                if (!disk.exists(file)) {
                    ID.write(disk, file, Uuids.random(random).getBytes(UTF_8));
                }
            }
        }
        return new String(ID.read(disk, file), UTF_8);
    }

    private static IOException busy(Path file) {
        return new IOException("another server is creating " + file + " just now; start this one again");
    }

    @Override
    public void put(String key, Content content) throws IOException {
        Path path = root.resolve(key);
        Path unfinished = unfinished(key);
        try (DiskFile file = create(unfinished)) {
            long position = 0;
            for (ByteBuffer piece = content.next(); piece != null; piece = content.next()) {
                int bytes = piece.remaining();
                if (!takeSpace.test(bytes)) {
                    throw new IOException("the disk of " + root + " is full");
                }
                file.write(piece.duplicate(), position);
                position += bytes;
            }
            file.sync();
        } catch (IOException e) {
            remove(unfinished);
            throw e;
        }
        disk.rename(unfinished, path);
        disk.syncDirectory(parentOf(path));
    }

    @Override
    public byte[] get(String key) throws IOException {
        if (disk.size(root.resolve(key)) > MAX_WHOLE_BYTES) {
            throw new DamagedFileException(root.resolve(key), "it is larger than " + MAX_WHOLE_BYTES + " bytes");
        }
        return WholeFiles.read(disk, root.resolve(key));
    }

    @Override
    public void read(String key, long position, List<byte[]> into) throws IOException {
        try (DiskFile file = disk.open(root.resolve(key), Disk.Mode.READ)) {
            long at = position;
            for (byte[] array : into) {
                if (file.read(ByteBuffer.wrap(array), at) < array.length) {
                    throw new EOFException(key + " ends early");
                }
                at += array.length;
            }
        }
    }

    @Override
    public Page list(String prefix, String after) throws IOException {
        List<Entry> entries = new ArrayList<>();
        collect(prefix, after, entries);
        entries.sort(Comparator.comparing(Entry::key));
        return new Page(entries, false);
    }

    @Override
    public void delete(String key) throws IOException {
        remove(root.resolve(key));
    }

    @Override
    public void abortUnfinished(String key) throws IOException {
        remove(unfinished(key));
    }

    private void collect(String prefix, String after, List<Entry> entries) throws IOException {
        for (String name : disk.list(root.resolve(prefix))) {
            String key = prefix + name;
            if (disk.isDirectory(root.resolve(key))) {
                collect(key + "/", after, entries);
            } else if (key.compareTo(after) > 0 && !name.endsWith(WholeFiles.UNFINISHED_SUFFIX)) {
                try {
                    entries.add(new Entry(key, disk.size(root.resolve(key))));
                } catch (NoSuchFileException _) {
                    // Deleted since its name was read.
                }
            }
        }
    }

    private Path unfinished(String key) {
        return root.resolve(key + WholeFiles.UNFINISHED_SUFFIX);
    }

    private DiskFile create(Path file) throws IOException {
        synchronized (directories) {
            createDurably(parentOf(file));
            disk.delete(file);
            return disk.open(file, Disk.Mode.CREATE);
        }
    }

    /** Syncs those below the root that exist too, since a killed process leaves names visible but not durable. */
    private void createDurably(Path directory) throws IOException {
        if (!disk.exists(directory) || (directory.startsWith(root) && !directory.equals(root))) {
            createDurably(parentOf(directory));
            disk.createDirectories(directory);
            disk.syncDirectory(parentOf(directory));
        }
    }

    private void remove(Path file) throws IOException {
        disk.delete(file);
        synchronized (directories) {
            try {
                for (Path parent = parentOf(file); !parent.equals(root); parent = parentOf(parent)) {
                    disk.delete(parent);
                }
            } catch (IOException _) {
                // It is not empty.
            }
        }
    }

    private static Path parentOf(Path path) {
        return Invariant.present(path.getParent(), "parent directory");
    }
}
