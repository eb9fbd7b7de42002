package io.millrace.tests;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The launcher uses the caches of {@code millrace train} where they fit, and otherwise does without in silence. */
class StartCacheIT {
    private static final String CLI_JAR = "cli/target/millrace-cli.jar";
    private static final String CLI_MAIN = "io.millrace.cli.Main";

    private final Path caches = StartCaches.required();

    @Test
    void theyServeAnInstallationThatHasMovedUntilAJarChanges() throws IOException {
        Path moved = CheckoutCopy.of("bin", "scripts/java.sh", CLI_JAR);
        for (String shared : List.of("cli/target/lib", "broker-service")) {
            Files.createSymbolicLink(moved.resolve(shared), Checkout.root().resolve(shared));
        }
        Command help = Command.of(moved.resolve("bin/millrace"), "--help").env(StartCaches.VARIABLE, caches);
        assertThat(run(help, CLI_MAIN, "").wasCached()).isTrue();

        try (FileSystem jar = FileSystems.newFileSystem(moved.resolve(CLI_JAR))) {
            Path type = jar.getPath("io/millrace/cli/MillraceCommand.class");
            Files.writeString(
                    type, Files.readString(type, ISO_8859_1).replace("Runs and uses", "A newer build"), ISO_8859_1);
        }

        assertThat(run(help, CLI_MAIN, "").stdout()).contains("A newer build");
    }

    @Test
    void anotherJavaDoesWithout() throws IOException {
        Path own = Path.of(System.getProperty("java.home"));
        Path other = Scratch.directory("other-java");
        Files.createSymbolicLink(other.resolve("bin"), own.resolve("bin"));
        Files.writeString(other.resolve("release"), Files.readString(own.resolve("release")) + "PATCH=\"1\"\n");

        assertThat(run(millrace("--help").env("JAVA_HOME", other), CLI_MAIN, "").wasCached())
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"cut short", "flipped", "blank"})
    void aDamagedOneIsPassedOver(String damage) throws IOException {
        Path copy = Scratch.directory("caches");
        try (DirectoryStream<Path> found = Files.newDirectoryStream(caches, "help-*.aot")) {
            Path sound = found.iterator().next();
            byte[] bytes = Files.readAllBytes(sound);
            switch (damage) {
                case "cut short" -> bytes = Arrays.copyOf(bytes, bytes.length / 2);
                case "flipped" -> bytes[bytes.length / 2] ^= 1;
                default -> Arrays.fill(bytes, (byte) 0);
            }
            Files.write(copy.resolve(sound.getFileName()), bytes);
        }

        assertThat(run(millrace("--help").env(StartCaches.VARIABLE, copy), CLI_MAIN, "")
                        .wasCached())
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC"})
    void theServersSuitsTheUsualCollectors(String collector) {
        Start start = run(millrace("server", "--help"), "io.millrace.broker.server.ServerMain", collector);

        assertThat(start.wasCached()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"-Xshare:off", "-XX:-UseCompressedOops"})
    void optionsThatRuleThemOutWin(String option) {
        assertThat(run(millrace("--help"), CLI_MAIN, option).wasCached()).isFalse();
    }

    @Test
    void trainingLeavesOnlyTheCachesAndIsNotRepeated() {
        CommandResult again = millrace("train").run().succeeded();

        assertThat(again.stdout()).contains(caches + " fit");
        assertThat(again.stderr()).isEmpty();
        assertThat(caches.toFile().list())
                .extracting(name -> name.replaceAll("-\\d+", ""))
                .containsExactlyInAnyOrder("server.aot", "cli.aot", "help.aot", ".millrace-lock");
    }

    /** Quarkus would read its settings from that place, if anybody made it again. */
    @Test
    void theServersDoesNotNameThePlaceOfItsTraining() throws IOException {
        try (DirectoryStream<Path> found = Files.newDirectoryStream(caches, "server-*.aot")) {
            String content = Files.readString(found.iterator().next(), ISO_8859_1);

            assertThat(content.indexOf("/lib/server/quarkus-run.jar")).isPositive();
            assertThat(content.indexOf("/.millrace-training/millrace")).isNegative();
        }
    }

    @Test
    void trainingSaysSoIfItCannotWrite() throws IOException {
        Path blocked =
                Files.createFile(Scratch.directory("blocked").resolve("file")).resolve("caches");

        CommandResult refused =
                millrace("train").env(StartCaches.VARIABLE, blocked).run();

        assertThat(refused.exitCode()).isOne();
        assertThat(refused.stderr()).hasLineCount(1).contains("cannot write to " + blocked, StartCaches.VARIABLE);
    }

    private Command millrace(Object... arguments) {
        return Command.of(Checkout.launcher()).args(arguments).env(StartCaches.VARIABLE, caches);
    }

    private record Start(String stdout, boolean wasCached) {}

    /** Runs a command that shows its help, and must say nothing else. */
    private static Start run(Command command, String mainClass, String javaOptions) {
        var log = new ClassLog();
        CommandResult result = command.env("MILLRACE_JAVA_OPTS", javaOptions + " " + log.javaOption())
                .run()
                .succeeded();
        assertThat(result.stdout()).startsWith("Usage: millrace");
        assertThat(result.stderr()).isEmpty();
        return new Start(result.stdout(), log.cameFromCache(mainClass));
    }
}
