package io.millrace.base.sim;

import io.millrace.base.Clock;
import io.millrace.base.Loop;
import java.util.Comparator;
import java.util.PriorityQueue;

/** A clock and a loop that move only when a test says so. */
public final class SimulatedTime implements Clock, Loop {
    private final PriorityQueue<Task> tasks =
            new PriorityQueue<>(Comparator.comparingLong(Task::dueMs).thenComparingLong(Task::number));
    private long nowMs;
    private long wallOffsetMs = 1_800_000_000_000L;
    private long scheduled;

    private record Task(long dueMs, long number, Runnable body) {}

    @Override
    public long wallMs() {
        return nowMs + wallOffsetMs;
    }

    @Override
    public long steadyMs() {
        return nowMs;
    }

    @Override
    public void execute(Runnable task) {
        schedule(0, task);
    }

    @Override
    public Timer schedule(long delayMs, Runnable body) {
        Task task = new Task(nowMs + delayMs, scheduled++, body);
        tasks.add(task);
        return () -> tasks.remove(task);
    }

    /** Runs everything that is due now. */
    public void settle() {
        advance(0);
    }

    /** Moves time on, running each task at its moment. */
    public void advance(long ms) {
        long until = nowMs + ms;
        while (!tasks.isEmpty() && tasks.peek().dueMs() <= until) {
            Task task = tasks.remove();
            nowMs = Math.max(nowMs, task.dueMs());
            task.body().run();
        }
        nowMs = until;
    }

    /** Moves only the wall clock, as an administrator or a long stop would. */
    public void jumpWallClock(long ms) {
        wallOffsetMs += ms;
    }

    /** Forgets every task, as the end of a process does. */
    public void dropTasks() {
        tasks.clear();
    }

    public int pendingTasks() {
        return tasks.size();
    }
}
