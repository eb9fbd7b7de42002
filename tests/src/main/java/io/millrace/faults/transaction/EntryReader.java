package io.millrace.faults.transaction;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.api.MillraceException;
import io.millrace.client.ConsumerRecord;
import io.millrace.client.Reader;
import io.millrace.faults.Actor;
import java.time.Duration;

/** Follows one output topic with the Java client, which filters aborted batches itself. */
record EntryReader(String name, Ledger ledger, Reader reader) implements Actor {
    @Override
    public void step() {
        try {
            for (ConsumerRecord record : reader.poll(Duration.ofMillis(200))) {
                ledger.followed.add(Entry.parse(record.topic(), new String(record.value(), UTF_8)));
            }
        } catch (MillraceException e) {
            ledger.failed(name, e);
        }
    }

    @Override
    public void close() {
        reader.close();
    }
}
