package io.millrace.cli.produce;

import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.cli.command.Server;
import io.millrace.cli.console.CommandFailure;
import io.millrace.client.DeliveryException;
import io.millrace.client.Producer;
import io.millrace.client.ProducerRecord;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Reads lines and sends them until {@link Deliveries} admits no more. It has a thread of its own because a read
 * cannot be interrupted, and a failure must be reported even while the input is silent.
 */
record Feeder(LineReader lines, Encoding encoding, Producer producer, Deliveries deliveries, Server server)
        implements Runnable {
    /** Makes a line's record. */
    interface Encoding {
        ProducerRecord of(byte[] line) throws BadLine;
    }

    @Override
    public void run() {
        try {
            for (byte[] line = lines.next(); line != null; line = lines.next()) {
                if (!send(line)) {
                    return;
                }
            }
            deliveries.endOfInput();
        } catch (BadLine e) {
            deliveries.refuse(lines.lineNumber(), CommandFailure.invalid(e.getMessage()));
        } catch (IOException e) {
            deliveries.refuse(lines.lineNumber(), CommandFailure.failed("it cannot be read: " + e.getMessage()));
        } catch (InterruptedException | RuntimeException | Error e) {
            deliveries.refuse(lines.lineNumber(), CommandFailure.failed("unexpected failure: " + e));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback takes both outcomes.
    private boolean send(byte[] line) throws BadLine, InterruptedException {
        ProducerRecord record = encoding.of(line);
        Deliveries.Ticket ticket = deliveries.admit(lines.lineNumber(), line.length);
        if (ticket == null) {
            return false;
        }
        try {
            producer.send(record).whenComplete((_, thrown) -> settle(ticket, thrown));
        } catch (RuntimeException | Error e) {
            settle(ticket, e);
        }
        return true;
    }

    private void settle(Deliveries.Ticket ticket, @Nullable Throwable thrown) {
        if (thrown == null) {
            deliveries.written(ticket);
            return;
        }
        MillraceException failure = GrpcErrors.fromThrowable(thrown);
        boolean notWritten = failure instanceof DeliveryException delivery
                && delivery.outcome() == DeliveryException.Outcome.NOT_WRITTEN;
        deliveries.failed(
                ticket, notWritten ? Deliveries.Fate.NOT_WRITTEN : Deliveries.Fate.UNKNOWN, server.explain(failure));
    }
}
