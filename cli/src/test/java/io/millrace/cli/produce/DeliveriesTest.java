package io.millrace.cli.produce;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.produce.Deliveries.Fate;
import io.millrace.cli.produce.Deliveries.Ticket;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeliveriesTest {
    private final CommandFailure diskFull = CommandFailure.failed("the disk is full");

    private final Deliveries deliveries = new Deliveries();

    @Test
    void aRefusedLineIsReportedOnceTheEarlierOnesAreWritten() throws InterruptedException {
        List<Ticket> tickets = admit(2);
        deliveries.refuse(5, CommandFailure.invalid("it is bad"));
        tickets.reversed().forEach(deliveries::written);
        deliveries.awaitSettled();

        CommandFailure failure = deliveries.result().failure(true);
        assertThat(failure)
                .hasMessage("line 5 was not written: it is bad; 2 records were written before it, and none after it");
        assertThat(failure.exitCode()).isEqualTo(2);
        assertThat(deliveries.admit(6, 1)).isNull();
    }

    @Test
    void anEarlierLineThatFailsLaterIsTheOneNamed() throws InterruptedException {
        List<Ticket> tickets = admit(5);
        deliveries.refuse(6, CommandFailure.invalid("it is bad"));
        deliveries.written(tickets.get(2));
        deliveries.failed(tickets.get(3), Fate.UNKNOWN, diskFull);
        deliveries.failed(tickets.get(1), Fate.NOT_WRITTEN, CommandFailure.failed("stopped"));
        deliveries.failed(tickets.get(4), Fate.NOT_WRITTEN, CommandFailure.failed("stopped"));
        deliveries.written(tickets.get(0));

        assertThat(deliveries.result().failure(true))
                .hasMessage("line 2 was not written: the disk is full; 1 record was written before it; 1 later record"
                        + " was written too, to other partitions; 1 later record may or may not have been written");
    }

    @Test
    void whatIsPendingAtAnInterruptIsUnknown() throws InterruptedException {
        deliveries.written(admit(2).getFirst());
        deliveries.stop();

        assertThat(deliveries.result().failure(true))
                .hasMessageStartingWith("line 2 may or may not have been written: interrupted; 1 record was written");
    }

    @Test
    void aStalledLineHoldsBackTheInput() throws Exception {
        List<Ticket> tickets = admit(Deliveries.MAX_OPEN_LINES);
        tickets.stream().skip(1).forEach(deliveries::written);
        FutureTask<Ticket> next = new FutureTask<>(() -> deliveries.admit(tickets.size() + 1, 1));
        Thread feeder = Thread.ofPlatform().start(next);

        await().until(() -> feeder.getState() == Thread.State.WAITING);
        deliveries.written(tickets.getFirst());

        assertThat(next.get()).isNotNull();
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3})
    void theCountsHoldInWhateverOrderLinesSettle(long seed) throws InterruptedException {
        Random random = new Random(seed);
        List<Ticket> tickets = admit(500);
        List<Fate> fates = new ArrayList<>(Collections.nCopies(490, Fate.WRITTEN));
        fates.addAll(Collections.nCopies(10, Fate.UNKNOWN));
        Collections.shuffle(fates, random);
        List<Ticket> order = new ArrayList<>(tickets);
        Collections.shuffle(order, random);
        deliveries.endOfInput();

        for (Ticket ticket : order) {
            if (fates.get(tickets.indexOf(ticket)) == Fate.WRITTEN) {
                deliveries.written(ticket);
            } else {
                deliveries.failed(ticket, Fate.UNKNOWN, diskFull);
            }
        }

        int before = fates.indexOf(Fate.UNKNOWN);
        assertThat(deliveries.result())
                .isEqualTo(new ProduceResult(
                        before, 490 - before, 10, 490, new ProduceResult.Stop(before + 1, true, diskFull)));
    }

    private List<Ticket> admit(int lines) throws InterruptedException {
        List<Ticket> tickets = new ArrayList<>();
        for (int line = 1; line <= lines; line++) {
            tickets.add(deliveries.admit(line, 1));
        }
        return tickets;
    }
}
