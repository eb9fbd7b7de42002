package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** How bin/millrace finds and sets up its JVM. */
class LauncherIT {
    @Test
    void anOldJavaHomeIsPassedOver() throws IOException {
        Path old = Scratch.directory("java-17");
        Files.writeString(old.resolve("release"), "JAVA_VERSION=\"17.0.15\"\n");
        Path java =
                Files.writeString(Files.createDirectory(old.resolve("bin")).resolve("java"), "#!/bin/sh\nexit 17\n");
        assertThat(java.toFile().setExecutable(true)).isTrue();
        String path = String.join(
                File.pathSeparator, old + "/bin", System.getProperty("java.home") + "/bin", System.getenv("PATH"));

        CommandResult result = Command.millrace("--help")
                .env("JAVA_HOME", old)
                .env("PATH", path)
                .run()
                .succeeded();

        assertThat(result.stdout()).contains("Usage");
        assertThat(result.stderr()).isEmpty();
    }

    @Test
    void optionsOverrideTheHeapAndTheCollectorAndTheJvmKeepsOffStdout() {
        CommandResult result = Command.millrace("server", "--help")
                .env("MILLRACE_JAVA_OPTS", "-Xmx200m  -XX:+UseParallelGC -XX:+PrintCommandLineFlags")
                .run()
                .succeeded();

        assertThat(result.stderr())
                .contains("-XX:MaxHeapSize=209715200", "-XX:+UseParallelGC")
                .doesNotContain("UseG1GC");
        assertThat(result.stdout()).contains("--data").doesNotContain("-XX:");
    }

    @Test
    void theWorkingDirectoryHoldsRelativeDataButNoSettings() throws IOException {
        Path directory = Scratch.directory("stray");
        Path config = Files.createDirectory(directory.resolve("config"));
        Files.writeString(config.resolve("application.properties"), "quarkus.log.console.format=STRAY %s%n");
        Files.writeString(directory.resolve(".env"), "MILLRACE_LOG_LEVEL=STRAY");

        try (ServerProcess server =
                        ServerProcess.builder().data(Path.of("data")).build();
                RunningCommand running = server.command().in(directory).start()) {
            running.awaitCondition(
                    "the server to be ready", () -> running.stderr().contains("is ready on"));

            assertThat(running.stop().stderr()).doesNotContain("STRAY", "WARN");
            assertThat(directory.resolve("data")).isNotEmptyDirectory();
        }
    }

    @Test
    void argumentsStayTextUnderTheCLocale() {
        CommandResult result = Command.of("bash", "-c", "bin/millrace $'--gr\\xc3\\xb6\\xc3\\x9fe'")
                .env("LC_ALL", "C")
                .run();

        assertThat(result.stderr()).contains("--größe");
    }
}
