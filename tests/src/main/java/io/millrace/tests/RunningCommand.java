package io.millrace.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** A process that was started. Closing it, or the end of this JVM, kills it and its descendants. */
public final class RunningCommand implements AutoCloseable {
    private static final Set<RunningCommand> UNCLOSED = ConcurrentHashMap.newKeySet();
    private static final Duration POLL_INTERVAL = Duration.ofMillis(10);

    private final String command;
    private final Process process;
    private final Path stdout;
    private final Path stderr;
    private final Duration timeout;

    RunningCommand(String command, Process process, Path stdout, Path stderr, Duration timeout) {
        this.command = command;
        this.process = process;
        this.stdout = stdout;
        this.stderr = stderr;
        this.timeout = timeout;
        UNCLOSED.add(this);
    }

    /** Returns the process id. */
    public long pid() {
        return process.pid();
    }

    /** Returns whether the process has yet to end. */
    public boolean isAlive() {
        return process.isAlive();
    }

    /** Returns the pipe to the process's standard input. */
    public OutputStream stdin() {
        return process.getOutputStream();
    }

    /** Ends the process's input. */
    public void closeStdin() {
        try {
            stdin().close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the standard output so far. */
    public String stdout() {
        return new String(read(stdout), UTF_8);
    }

    /** Returns the standard error so far. */
    public String stderr() {
        return new String(read(stderr), UTF_8);
    }

    /** Sends the signal of this name, such as {@code INT} or {@code STOP}. */
    public void signal(String name) {
        Command.of("sh", "-c", "kill -s " + name + " " + pid()).run().succeeded();
    }

    /** Waits for {@code condition}, and fails if the process ends or its time runs out first. */
    public void awaitCondition(String description, BooleanSupplier condition) {
        long deadline = System.nanoTime() + timeout.toNanos();
        boolean ended = false;
        while (!condition.getAsBoolean()) {
            if (ended) {
                throw new AssertionError("Waited in vain for " + description + ": " + await());
            }
            if (System.nanoTime() - deadline > 0) {
                throw hung(description);
            }
            ended = endsWithin(POLL_INTERVAL);
        }
    }

    /** Waits for the process to end, and fails if its time runs out first. */
    public CommandResult await() {
        if (!endsWithin(timeout)) {
            throw hung("its end");
        }
        return new CommandResult(command, process.exitValue(), read(stdout), stderr());
    }

    /** Sends SIGTERM and waits for the process to end. */
    public CommandResult stop() {
        process.toHandle().destroy();
        return await();
    }

    /** Sends SIGKILL to the process and its descendants, and waits until it has ended. */
    @Override
    public void close() {
        if (process.isAlive()) {
            List<ProcessHandle> descendants = process.descendants().toList();
            process.destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
            process.onExit().join();
        }
        UNCLOSED.remove(this);
    }

    static void killAll() {
        UNCLOSED.forEach(RunningCommand::close);
    }

    private AssertionError hung(String description) {
        close();
        return new AssertionError(
                "Waited %d s for %s, then killed it: %s".formatted(timeout.toSeconds(), description, await()));
    }

    private boolean endsWithin(Duration time) {
        try {
            return process.waitFor(time);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("Interrupted while waiting for " + command, e);
        }
    }

    private static byte[] read(Path file) {
        try {
            return Files.readAllBytes(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
