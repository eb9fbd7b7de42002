package io.millrace.cli.command;

import io.millrace.api.Durations;
import io.millrace.cli.console.CommandFailure;
import java.time.Duration;
import picocli.CommandLine.Option;

/** How long a command that is under way waits for a server to come back. */
public final class TimeoutOption {
    private static final Duration SHORTEST = Duration.ofSeconds(1);
    private static final Duration LONGEST = Duration.ofHours(12);

    @Option(
            names = "--retry-timeout",
            paramLabel = "DURATION",
            order = 99,
            description = "How long to keep trying if the server goes away midway. Default: 1m.")
    String text = "1m";

    /** Returns the option's value. */
    public Duration value() {
        try {
            Duration timeout = Duration.ofMillis(Durations.parseMs(text));
            if (timeout.compareTo(SHORTEST) < 0 || timeout.compareTo(LONGEST) > 0) {
                throw CommandFailure.invalid("--retry-timeout must be from 1s to 12h");
            }
            return timeout;
        } catch (IllegalArgumentException e) {
            throw CommandFailure.invalid("--retry-timeout: " + e.getMessage());
        }
    }
}
