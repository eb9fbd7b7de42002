package io.millrace.tests;

import java.nio.file.Files;
import java.nio.file.Path;

/** Where things lie in the checkout under test. */
public final class Checkout {
    private static final Path ROOT = findRoot();

    private Checkout() {}

    /** Returns the directory that holds {@code dev}. */
    public static Path root() {
        return ROOT;
    }

    /** Returns {@code bin/millrace}. */
    public static Path launcher() {
        return ROOT.resolve("bin/millrace");
    }

    /** Returns something that {@code ./dev test} installs, such as {@code test/bin/grpcurl}, or fails. */
    public static Path tool(String path) {
        Path tool = ROOT.resolve(".tools").resolve(path);
        if (!Files.exists(tool)) {
            throw new IllegalStateException(tool + " is missing. ./dev test installs it.");
        }
        return tool;
    }

    private static Path findRoot() {
        Path start = Path.of(System.getProperty("millrace.root", "")).toAbsolutePath();
        for (Path directory = start; directory != null; directory = directory.getParent()) {
            if (Files.exists(directory.resolve("dev")) && Files.exists(directory.resolve("bin/millrace"))) {
                return directory;
            }
        }
        throw new IllegalStateException(start + " is not inside a Millrace checkout. Set -Dmillrace.root to one.");
    }
}
