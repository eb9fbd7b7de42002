package io.millrace.broker.training;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * The caches in a directory, named NAME-KEY-CHECKSUM.aot as bin/millrace expects.
 *
 * @param key the launcher's number for this build and this Java
 */
record CacheFiles(Path directory, String key) {
    private static final List<String> NAMES = List.of("server", "cli", "help");

    boolean areComplete() throws IOException {
        List<Path> sound = new ArrayList<>();
        for (String name : NAMES) {
            for (Path file : list(name + "-" + key + "-*.aot")) {
                if (file.equals(placeFor(name, file))) {
                    sound.add(file);
                }
            }
        }
        return sound.size() == NAMES.size();
    }

    /** A JVM that starts meanwhile finds a whole cache or none, and one that runs keeps the file that it has mapped. */
    void replaceWith(Function<String, Path> made, Path trainedIn) throws IOException {
        for (String name : NAMES) {
            for (Path stale : list(name + "-[0-9]*-[0-9]*.aot")) {
                Files.delete(stale);
            }
            Path file = made.apply(name);
            TrainingPath.erase(trainedIn, file);
            try (FileChannel content = FileChannel.open(file)) {
                content.force(true);
            }
            Files.move(file, placeFor(name, file), StandardCopyOption.ATOMIC_MOVE);
        }
    }

    /** Asks the launcher's own tool, which on Linux is many times faster than the JVM's check of a cache. */
    private Path placeFor(String name, Path content) throws IOException {
        Process cksum =
                new ProcessBuilder("cksum").redirectInput(content.toFile()).start();
        try (InputStream output = cksum.getInputStream()) {
            String line = new String(output.readAllBytes(), US_ASCII);
            if (!line.matches("\\d+\\s+\\d+\\s*")) {
                throw new IOException("cksum cannot read " + content);
            }
            return directory.resolve(name + "-" + key + "-" + line.split("\\s", 2)[0] + ".aot");
        }
    }

    private List<Path> list(String glob) throws IOException {
        List<Path> files = new ArrayList<>();
        try (DirectoryStream<Path> found = Files.newDirectoryStream(directory, glob)) {
            found.forEach(files::add);
        }
        return files;
    }
}
