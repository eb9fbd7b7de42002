package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class CommandTest {
    @Test
    void reportsBothOutputsAndTheExitCode() {
        CommandResult result = Command.of("sh", "-c", "cat; echo \"$WORD\" >&2; exit 3")
                .env("WORD", "oops")
                .stdin("in")
                .run();

        assertThat(result.stdout()).isEqualTo("in");
        assertThat(result.stderr()).isEqualTo("oops\n");
        assertThatThrownBy(result::succeeded).hasMessageContainingAll("ended with 3", "oops");
    }

    @Test
    void aHungCommandFails() {
        assertThatThrownBy(Command.of("sleep", 600).timeout(Duration.ofMillis(50))::run)
                .hasMessageContaining("then killed it");
    }

    @Test
    void closingKillsDescendantsToo() {
        String child;
        try (RunningCommand shell =
                Command.of("sh", "-c", "sleep 600 & echo $!; wait").start()) {
            shell.awaitCondition("the child's id", () -> shell.stdout().endsWith("\n"));
            child = shell.stdout().strip();
        }
        // Where nothing adopts orphans, as in some containers, the dead child stays a zombie.
        await().until(() -> Command.of("ps", "-o", "stat=", "-p", child)
                .run()
                .stdout()
                .strip()
                .matches("|Z.*"));
    }
}
