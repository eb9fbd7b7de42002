package io.millrace.tests;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/** Temporary directories, all under one that goes when this JVM ends. */
public final class Scratch {
    private static final Path ROOT = createRoot();

    private Scratch() {}

    /** Returns a new, empty directory whose name starts with {@code name}. */
    public static Path directory(String name) {
        try {
            return Files.createTempDirectory(ROOT, name + "-");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Deletes a file or a directory with all that is in it, if it exists. Links are not followed. */
    public static void delete(Path tree) {
        if (!Files.exists(tree, LinkOption.NOFOLLOW_LINKS)) {
            return;
        }
        try (Stream<Path> paths = Files.walk(tree)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(path);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Path createRoot() {
        try {
            Path root = Files.createTempDirectory("millrace-").toRealPath();
            // One hook does both, since a process that still runs would write to what is being deleted.
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                RunningCommand.killAll();
                delete(root);
            }));
            return root;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
