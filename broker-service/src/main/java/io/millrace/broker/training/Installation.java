package io.millrace.broker.training;

import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The files of a package or of a checkout's build. */
record Installation(Path launcher, Path javaScript, Path serverJar, Path cliJar) {
    /**
     * Lays out a package in {@code root}, and returns its launcher. A cache fits only files that lie as they did in
     * its training, and a build may replace the originals meanwhile.
     */
    Path copyTo(Path root) throws IOException {
        copy(javaScript, root.resolve("lib/java.sh"));
        copy(serverJar.resolveSibling(""), root.resolve("lib/server"));
        copy(cliJar, root.resolve("lib/cli").resolve(cliJar.getFileName()));
        copy(cliJar.resolveSibling("lib"), root.resolve("lib/cli/lib"));
        Path copied = root.resolve("bin/millrace");
        copy(launcher, copied);
        return copied;
    }

    private static void copy(Path source, Path target) throws IOException {
        if (!Files.isDirectory(source)) {
            Files.createDirectories(target.getParent());
            Files.copy(source, target, COPY_ATTRIBUTES);
            return;
        }
        try (Stream<Path> children = Files.list(source)) {
            for (Path child : children.toList()) {
                copy(child, target.resolve(child.getFileName()));
            }
        }
    }
}
