package io.millrace.cli.produce;

import io.millrace.cli.console.CommandFailure;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Keeps count of what became of each line. Lines settle in any order, because partitions are independent; what
 * counts as "written before" is the unbroken run from the first line.
 */
final class Deliveries {
    /** Bounds the memory that is spent while one partition stalls and the others go on. */
    static final int MAX_OPEN_LINES = 100_000;

    enum Fate {
        PENDING,
        WRITTEN,
        NOT_WRITTEN,
        UNKNOWN
    }

    /** A line that has been handed to the producer. */
    static final class Ticket {
        private final long line;
        private final int bytes;
        private Fate fate = Fate.PENDING;

        private Ticket(long line, int bytes) {
            this.line = line;
            this.bytes = bytes;
        }
    }

    /** From the first line that is not known to be written. */
    private final Deque<Ticket> open = new ArrayDeque<>();

    private int pending;
    private long writtenRun;
    private long writtenBytes;
    private long lastLine;
    private boolean stopped;
    private boolean abandoned;
    private boolean inputEnded;
    private long refusedLine;
    private @Nullable CommandFailure refusal;
    private @Nullable CommandFailure deliveryFailure;

    /** Returns a ticket with which to send the line, or null if nothing more may be sent. */
    synchronized @Nullable Ticket admit(long line, int bytes) throws InterruptedException {
        while (!stopped && open.size() >= MAX_OPEN_LINES) {
            wait();
        }
        if (stopped) {
            return null;
        }
        Ticket ticket = new Ticket(line, bytes);
        open.add(ticket);
        pending++;
        lastLine = line;
        return ticket;
    }

    synchronized void written(Ticket ticket) {
        ticket.fate = Fate.WRITTEN;
        writtenBytes += ticket.bytes;
        boolean wasFull = open.size() >= MAX_OPEN_LINES;
        while (!open.isEmpty() && open.getFirst().fate == Fate.WRITTEN) {
            open.removeFirst();
            writtenRun++;
        }
        if ((--pending == 0 && stopped) || (wasFull && open.size() < MAX_OPEN_LINES)) {
            notifyAll();
        }
    }

    synchronized void failed(Ticket ticket, Fate fate, CommandFailure why) {
        ticket.fate = fate;
        pending--;
        if (deliveryFailure == null) {
            // The first in time is the cause; later ones may only say that the producer has stopped.
            deliveryFailure = why;
        }
        stop();
    }

    /** Stops at a line that was never handed to the producer. */
    synchronized void refuse(long line, CommandFailure why) {
        if (!stopped) {
            refusedLine = line;
            refusal = why;
        }
        stop();
    }

    synchronized void endOfInput() {
        inputEnded = !stopped;
        stop();
    }

    /** Admits no more lines. */
    synchronized void stop() {
        stopped = true;
        notifyAll();
    }

    /** Waits until no more lines are admitted, and each that was has its fate. */
    synchronized void awaitSettled() throws InterruptedException {
        while (!abandoned && (!stopped || pending > 0)) {
            wait();
        }
    }

    /** Ends {@link #awaitSettled} without the fates that are still to come. */
    synchronized void abandon() {
        abandoned = true;
        stop();
    }

    synchronized long writtenRun() {
        return writtenRun;
    }

    synchronized long writtenBytes() {
        return writtenBytes;
    }

    /** Returns the state now; a line that is still pending counts as unknown. */
    synchronized ProduceResult result() {
        CommandFailure interrupted = CommandFailure.failed("interrupted");
        Ticket first = open.peekFirst();
        if (first == null) {
            ProduceResult.Stop stop = refusal != null
                    ? new ProduceResult.Stop(refusedLine, false, refusal)
                    : new ProduceResult.Stop(lastLine + 1, false, interrupted);
            return new ProduceResult(writtenRun, 0, 0, writtenBytes, inputEnded ? null : stop);
        }
        long writtenLater = open.stream().filter(t -> t.fate == Fate.WRITTEN).count();
        long unknown = open.stream()
                .filter(t -> t.fate == Fate.UNKNOWN || t.fate == Fate.PENDING)
                .count();
        return new ProduceResult(
                writtenRun,
                writtenLater,
                unknown,
                writtenBytes,
                new ProduceResult.Stop(
                        first.line,
                        first.fate != Fate.NOT_WRITTEN,
                        deliveryFailure == null ? interrupted : deliveryFailure));
    }
}
